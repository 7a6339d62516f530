"""Commands that review and land a session's work. Each waits its turn, like a prompt."""

from threadfleet_core.errors import Refusal
from threadfleet_core.records import Chore
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.pickers import picks_session


async def ask_for(call: Call, chore: Chore, *, session: str, argument: str = "") -> int:
    """Returns how many runs come before it."""
    call.policy.check_enabled()
    found = await call.session(session)
    if not found.project:
        raise Refusal("That session has no project, so it has no branch to work with.")
    request = call.request(argument.strip(), chore=chore)
    return await call.store.runs.ask(call.idem, found.id, request)


def acknowledge(ahead: int) -> str:
    return f"Queued behind {ahead} turn(s)." if ahead else "On it."


@picks_session
@answered
async def diff(call: Call, session: str = "") -> str:
    """Show what has changed, with the patch as a file

    Args:
        session: Its id or label, if it is not the one bound here
    """
    return acknowledge(await ask_for(call, "diff", session=session))


@picks_session
@answered
async def pr(call: Call, title: str = "", session: str = "") -> str:
    """Commit, push, and open or update the pull request

    Args:
        title: For the commit and the pull request
        session: Its id or label, if it is not the one bound here
    """
    return acknowledge(await ask_for(call, "pr", session=session, argument=title))


@picks_session
@answered
async def sync(call: Call, session: str = "") -> str:
    """Bring the agent new commits, review comments and failed checks

    Args:
        session: Its id or label, if it is not the one bound here
    """
    call.policy.check_dispatch()
    return acknowledge(await ask_for(call, "sync", session=session))
