"""Commands that look at sessions, and end their runs or them."""

import asyncio
import json
import re
from contextlib import suppress
from pathlib import Path

import click

from threadfleet.operating.output import age, json_option, moment, print_json, print_table, say
from threadfleet.operating.running import Fleet, discord_id, new_idem, on_fleet
from threadfleet_core.records import Overview
from threadfleet_core.states import SessionState

PAGE = 200
FOLLOW_INTERVAL = 0.2
session_argument = click.argument("name", metavar="SESSION")


@click.command()
@click.option("--owner", metavar="USER_ID", callback=discord_id, help="Only this person's.")
@click.option("--waiting", is_flag=True, help="Only those that wait for a person.")
@json_option
@on_fleet
async def sessions(fleet: Fleet, owner: str | None, waiting: bool, as_json: bool) -> None:
    """List the open sessions, last used first."""
    found: dict[str, Overview] = {}
    offset, total = 0, 1
    while offset < total:
        page, total = await fleet.store.sessions.page(
            count=PAGE, offset=offset, owner=owner, waiting=True if waiting else None
        )
        found |= {each.id: each for each in page}
        offset += PAGE
    if as_json:
        print_json(list(found.values()))
        return
    print_table(
        list(found.values()),
        {
            "session": lambda it: it.id,
            "state": lambda it: "waiting" if it.approvals else it.state,
            "queued": lambda it: it.queued,
            "agent": lambda it: it.agent,
            "worker": lambda it: it.worker,
            "thread": lambda it: it.bound_to.id if it.bound_to else "",
            "idle": lambda it: age(it.active_at),
            "topic": lambda it: it.topic,
        },
        empty="No sessions.",
    )


@click.command()
@session_argument
@json_option
@on_fleet
async def show(fleet: Fleet, name: str, as_json: bool) -> None:
    """Show one session in full, by its id or label."""
    session = await fleet.session(name)
    queue = await fleet.store.runs.waiting(session.id)
    if as_json:
        print_json(session.model_dump(mode="json") | {"queue": queue})
        return
    for field, value in session.model_dump(mode="json", exclude_defaults=True).items():
        say(f"{field:<16} {moment(value) if field.endswith('_at') else value}")
    for run in queue:
        say(f"{'queue':<16} {run.id} {run.prompt.chore or run.prompt.text}")


@click.command()
@session_argument
@click.option("--follow", "-f", is_flag=True, help="Go on until the session closes.")
@json_option
@on_fleet
async def events(fleet: Fleet, name: str, follow: bool, as_json: bool) -> None:
    """Print a session's stored events, one a line."""
    session, last = (await fleet.session(name)).id, "0-0"
    while True:
        # Read first: a session's last event is stored in the step that closes it.
        record = await fleet.store.sessions.find(session)
        async for event in fleet.operations.events(session, last):
            last = event["id"]
            _print_event(event, as_json=as_json)
        if not (follow and record) or record.state is SessionState.CLOSED:
            return
        await asyncio.sleep(FOLLOW_INTERVAL)


def _print_event(event: dict[str, str], *, as_json: bool) -> None:
    # It holds a token with which anyone could answer the person's command.
    data = re.sub(r'"reply_path":"[^"]*"', '"reply_path":"…"', event.get("data", ""))
    if as_json:
        with suppress(ValueError):
            data = json.loads(data)
        print_json(event | {"data": data})
    else:
        at = moment(int(event["id"].partition("-")[0]))
        shown = "…" if event.get("type") == "file" else data
        say(f"{at}  {event.get('run') or '-'}  {event.get('type')}  {shown}")


@click.command()
@click.option("--session", "name", metavar="SESSION", help="Only this session's.")
@click.option("--count", type=click.IntRange(min=1), default=50, show_default=True)
@json_option
@on_fleet
async def approvals(fleet: Fleet, name: str | None, count: int, as_json: bool) -> None:
    """List who allowed or denied what, newest first."""
    found = await fleet.store.sessions.find(name) if name else None
    # The record can outlast its session.
    record = await fleet.store.approvals.record(count=count, session=found.id if found else name)
    if as_json:
        print_json(record)
        return
    print_table(
        record,
        {
            "at": lambda it: moment(it.at),
            "session": lambda it: it.session,
            "outcome": lambda it: it.outcome,
            "by": lambda it: it.by or it.rule,
            "subject": lambda it: it.subject,
        },
        empty="No decisions.",
    )


@click.command()
@session_argument
@on_fleet
async def cancel(fleet: Fleet, name: str) -> None:
    """Stop a session's turn, or else its next run."""
    session = await fleet.session(name)
    was_running = await fleet.store.runs.cancel(new_idem(), session.id, by="")
    say("Stopping the turn." if was_running else "Cancelled the run that was next in line.")


@click.command()
@session_argument
@on_fleet
async def close(fleet: Fleet, name: str) -> None:
    """End a session and free its agent."""
    session = await fleet.session(name)
    await fleet.store.sessions.close(new_idem(), session.id, "requested")
    say(f"Closed {session.id}.")


@click.command()
@session_argument
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@on_fleet
async def export(fleet: Fleet, name: str, folder: Path) -> None:
    """Write a session's saved work into DIR."""
    from threadfleet_workers import snapshots

    session = await fleet.session(name)
    await snapshots.export(fleet.settings, fleet.store, session.id, folder)
    say(f"Exported {session.id} to {folder}.")
