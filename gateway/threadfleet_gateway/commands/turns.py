"""Commands that act on the running turn."""

from threadfleet_core.errors import Refusal
from threadfleet_core.records import Prompt
from threadfleet_core.store.requests import Request
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.pickers import picks_session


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
    request = Request(Prompt(text=instruction.strip()), call.person.id, call.here)
    if await call.store.runs.steer(call.idem, found.id, request):
        return "Sent. The thread will show whether it joined the turn or had to interrupt it."
    return "No turn was running, so it was sent as a new prompt."
