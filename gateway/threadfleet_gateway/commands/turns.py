"""Commands that act on the running turn, and on those that wait."""

from discord import app_commands

from threadfleet_core.errors import Refusal
from threadfleet_core.markdown import code, one_line, plain, shorten
from threadfleet_core.records import COMMANDS, Choice, Prompt
from threadfleet_gateway.calls import Call, answered, suggesting
from threadfleet_gateway.commands.pickers import picks_session
from threadfleet_gateway.commands.review import acknowledge


@picks_session
@answered
async def cancel(call: Call, session: str = "") -> str:
    """Stop the running turn. The session and its context stay

    Args:
        session: Its id or label, if it is not the one bound here
    """
    found = await call.session(session)
    # Naming the run that we saw keeps this from hitting the one after it.
    was_running = await call.store.runs.cancel(
        call.idem, found.id, by=call.person.id, run=found.run or None
    )
    return "Stopping the turn." if was_running else "Cancelled the turn before it started."


@picks_session
@answered
async def steer(call: Call, instruction: str, session: str = "") -> str:
    """Redirect the running turn

    Args:
        instruction: What the agent should do instead
        session: Its id or label, if it is not the one bound here
    """
    call.policy.check_dispatch()
    if not instruction.strip():
        raise Refusal("The instruction is empty.")
    found = await call.session(session)
    request = call.request(instruction.strip())
    if await call.store.runs.steer(call.idem, found.id, request):
        return "Sent. The thread will show whether it joined the turn or had to interrupt it."
    return "No turn was running, so it was sent as a new prompt."


def _gist(prompt: Prompt) -> str:
    words = f"/acp {prompt.chore}" if prompt.chore else prompt.text
    return shorten(one_line(words or ", ".join(it.name for it in prompt.uploads)), 80)


@suggesting
async def _waiting(call: Call, typed: str) -> list[tuple[str, str]]:
    session = await call.session(call.interaction.namespace.session)
    named = [(_gist(run.prompt), run.id) for run in await call.store.runs.waiting(session.id)]
    return [run for run in named if typed.casefold() in run[0].casefold()]


@picks_session
@app_commands.autocomplete(withdraw=_waiting)
@answered
async def queue(call: Call, withdraw: str = "", session: str = "") -> str:
    """See the prompts that are waiting, or withdraw one

    Args:
        withdraw: The prompt to take out
        session: Its id or label, if it is not the one bound here
    """
    found = await call.session(session)
    if withdraw := withdraw.strip():
        if not withdraw.startswith("r_"):  # A place in line may be another prompt's by now.
            raise Refusal("Choose the prompt from those that `withdraw` suggests.")
        await call.store.runs.withdraw(call.idem, found.id, withdraw, by=call.person.id)
        return "Withdrawn."
    runs = await call.store.runs.waiting(found.id)
    lines = [
        f"{at}. <@{run.requester}> {plain(_gist(run.prompt))}"
        for at, run in enumerate(runs[:10], 1)
    ]
    more = [f"-# and {len(runs) - len(lines)} more"] * (len(runs) > len(lines))
    return "\n".join(lines + more) or "Nothing is waiting."


async def _own_commands(call: Call, session: str) -> tuple[Choice, ...]:
    offers = await call.store.sessions.offers(session) or ()
    return next((offer.choices for offer in offers if offer.key == COMMANDS), ())


@suggesting
async def _commands(call: Call, typed: str) -> list[tuple[str, str]]:
    session = await call.session(call.interaction.namespace.session)
    wanted = typed.strip().lstrip("/").casefold()
    offered = await _own_commands(call, session.id)
    return [
        (f"/{it.value}: {it.name}", it.value) for it in offered if wanted in it.value.casefold()
    ]


@picks_session
@app_commands.autocomplete(command=_commands)
@answered
async def run(call: Call, command: str, text: str = "", session: str = "") -> str:
    """Run one of the agent's own slash commands

    Args:
        command: Type to search
        text: What follows the command
        session: Its id or label, if it is not the one bound here
    """
    call.policy.check_dispatch()
    found, name = await call.session(session), command.strip().lstrip("/")
    if all(name != offered.value for offered in await _own_commands(call, found.id)):
        raise Refusal(f"The agent has not offered a command {code(shorten(name, 60))}.")
    request = call.request(f"/{name} {text}".strip(), bare=True)
    return acknowledge(await call.store.runs.ask(call.idem, found.id, request))
