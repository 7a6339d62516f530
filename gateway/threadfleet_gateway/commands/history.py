"""Commands that go back to a session's saved work."""

from dataclasses import replace
from pathlib import Path

from threadfleet_core.errors import Refusal
from threadfleet_core.records import Overview, new_id
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.pickers import picks_session
from threadfleet_gateway.commands.review import acknowledge
from threadfleet_gateway.requirements import check_can_post


async def _saved_session(call: Call, name: str) -> Overview:
    session = await call.session(name)
    if Path(session.cwd).is_absolute():
        raise Refusal("That session works in a folder of the operator's, which is not saved.")
    return session


@picks_session
@answered
async def undo(call: Call, session: str = "") -> str:
    """Put the files back to before the last turn that changed them

    Args:
        session: Its id or label, if it is not the one bound here
    """
    call.policy.check_dispatch()
    found = await _saved_session(call, session)
    return acknowledge(
        await call.store.runs.ask(call.idem, found.id, call.request("", chore="undo"))
    )


@picks_session
@answered
async def fork(call: Call, label: str = "", session: str = "") -> str:
    """Open a new thread with the same conversation and files

    Args:
        label: A name for the new session
        session: Its id or label, if it is not the one bound here
    """
    found = await _saved_session(call, session)
    call.policy.check_spawn(call.location, found.agent)
    request = call.request(label.strip(), chore="fork")
    request = replace(request, prompt=request.prompt.model_copy(update={"fork_as": new_id("s")}))
    return acknowledge(await call.store.runs.ask(call.idem, found.id, request))


async def reopen_here(call: Call, name: str) -> str:
    session = await call.managed_session(name)
    call.policy.check_spawn(call.location, session.agent)
    check_can_post(call.interaction.app_permissions, in_thread=bool(call.location.parent))
    await call.store.sessions.reopen(call.idem, session.id, call.place)
    return f"Reopened `{session.id}` here."


@answered
async def reopen(call: Call, session: str) -> str:
    """Open a closed session again, here

    Args:
        session: Its id, from the message that announced its close
    """
    return await reopen_here(call, session)
