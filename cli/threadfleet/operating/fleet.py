"""Commands for the fleet as a whole: its workers, its dispatch, and what is stale or stuck."""

import asyncio
from contextlib import suppress

import click

from threadfleet.operating.output import age, json_option, print_json, print_table, say
from threadfleet.operating.running import Fleet, new_idem, on_fleet
from threadfleet_core.checks import stale_bindings
from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.store.survey import survey

LOOK_INTERVAL = 0.1
_REASONS = {
    "denied": "Discord refuses the bot. Unlock the thread or grant its permissions.",
    "unreachable": "Discord does not answer, or the projector lacks the account's token.",
    "late": "No projector has got to it. Check that one runs, and read its log.",
    "damaged": "Its saved state cannot be read. A retry drops what that had yet to post.",
}


@click.command()
@json_option
@on_fleet
async def workers(fleet: Fleet, as_json: bool) -> None:
    """List the workers and the other live processes."""
    found = await survey(fleet.store.scripts)
    if as_json:
        print_json(found)
        return
    print_table(
        sorted(found.workers, key=lambda it: it.id),
        {
            "worker": lambda it: it.id,
            "host": lambda it: it.host,
            "pid": lambda it: it.pid,
            "state": lambda it: "draining" if it.draining else "ready",
            "busy": lambda it: it.busy,
            "sessions": lambda it: it.sessions,
            "slots": lambda it: it.slots,
        },
        empty="No workers.",
    )
    click.echo()
    print_table(
        sorted(found.processes, key=lambda it: it.role),
        {
            "process": lambda it: "drained worker" if it.role == "drained" else it.role,
            "host": lambda it: it.host,
            "pid": lambda it: it.pid,
            "account": lambda it: it.account,
        },
        empty="No other processes.",
    )
    click.echo()
    say(f"{found.activations} session(s) wait for a worker." + " Paused." * found.paused)


@click.command()
@click.argument("worker")
@on_fleet
async def drain(fleet: Fleet, worker: str) -> None:
    """Have a worker hand over and take no more work."""
    if not await fleet.operations.drain(worker):
        raise Refusal("No live worker has that id. See `threadfleet workers`.")
    while await fleet.operations.is_draining(worker):  # noqa: ASYNC110
        await asyncio.sleep(LOOK_INTERVAL)
    say(f"Drained {worker}. It takes no work until it is restarted.")


@click.command()
@on_fleet
async def pause(fleet: Fleet) -> None:
    """Start no more turns, fleet-wide."""
    await fleet.operations.pause()
    say("Paused. Running turns finish, queued runs wait, and new prompts are refused.")


@click.command()
@on_fleet
async def resume(fleet: Fleet) -> None:
    """End a pause."""
    say(f"Resumed. {await fleet.operations.resume()} session(s) had runs waiting.")


@click.command()
@click.option("--repair", is_flag=True, help="Remove them.")
@json_option
@on_fleet
async def stale(fleet: Fleet, repair: bool, as_json: bool) -> None:
    """List or remove bindings whose session is gone."""
    found = await stale_bindings(fleet.store, fleet.settings)
    for binding in found if repair else ():
        with suppress(Refusal):  # Someone has unbound it or bound it anew meanwhile.
            conversation = Conversation.parse(binding.conversation)
            await fleet.store.bindings.unfocus(new_idem(), conversation, None)
    if as_json:
        print_json(found)
        return
    print_table(
        found,
        {
            "removed" if repair else "conversation": lambda it: it.conversation,
            "session": lambda it: it.session,
        },
        empty="No stale bindings.",
    )


@click.command()
@json_option
@on_fleet
async def stuck(fleet: Fleet, as_json: bool) -> None:
    """List sessions whose output is held up."""
    found = await fleet.operations.stuck_deliveries()
    if as_json:
        print_json(found)
        return
    print_table(
        found,
        {
            "session": lambda it: it.session,
            "for": lambda it: age(it.since),
            "conversation": lambda it: it.to,
            "why": lambda it: _REASONS[it.reason],
        },
        empty="No stuck deliveries.",
    )


@click.command()
@click.argument("name", metavar="SESSION")
@on_fleet
async def retry(fleet: Fleet, name: str) -> None:
    """Try a session's held-up output again now."""
    session = await fleet.session(name)
    if await fleet.operations.retry_delivery(session.id):
        say("Its output is due now.")
    else:
        say("A projector is working on it just now.")
