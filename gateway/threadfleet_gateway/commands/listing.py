"""Commands that show sessions."""

import math

from discord import app_commands

from threadfleet_core.markdown import code, plain, shorten
from threadfleet_core.records import Overview
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.pickers import picks_session

PAGE = 8


@answered
async def sessions(
    call: Call,
    mine: bool = False,
    waiting: bool = False,
    page: app_commands.Range[int, 1, 100_000] = 1,
) -> str:
    """List open sessions, the most recently used first

    Args:
        mine: Only those that you started
        waiting: Only those that wait for a person
        page: Which page
    """
    found = await call.store.sessions.page(
        count=PAGE,
        offset=(page - 1) * PAGE,
        owner=call.person.id if mine else None,
        waiting=waiting or None,
    )
    if not found.total:
        return "No open session matches." if mine or waiting else "No session is open."
    pages = math.ceil(found.total / PAGE)
    if page > pages:
        return f"The list ends with page {pages}."
    lines = [f"- {_name(each)} · {_activity(each)} · {_binding(each)}" for each in found.sessions]
    return "\n".join([*lines, f"-# {found.total} in all · page {page} of {pages}"])


@picks_session
@answered
async def status(call: Call, session: str = "") -> str:
    """Show one session in full

    Args:
        session: Its id or label, if it is not the one bound here
    """
    found = await call.session(session)
    offered = {
        offer.key: offer.current for offer in await call.store.sessions.offers(found.id) or ()
    }
    options = [it for it in (offered | found.options).items() if it[1]]
    usage = found.usage.model_dump(exclude_defaults=True).items() if found.usage else ()
    rows = {
        "State": _activity(found),
        "Owner": f"<@{found.owner}>",
        "Bound to": _binding(found),
        "Mode": found.mode,
        "Backend": code(found.backend),
        "Worker": code(found.worker) if found.worker else "none; it starts on the next message",
        "Agent's session": found.agent_session and code(shorten(found.agent_session, 100)),
        "Backend's session": found.backend_session and code(shorten(found.backend_session, 100)),
        "Parent": found.parent and code(found.parent),
        "Project": found.project and code(found.project),
        "Folder": found.cwd and code(shorten(found.cwd, 200)),
        "Options": ", ".join(code(shorten(f"{key}={value}", 80)) for key, value in options),
        "Last turn": ", ".join(f"{name.replace('_', ' ')} {plain(str(it))}" for name, it in usage),
        "In all": (found.total_tokens or found.total_cost)
        and f"{found.total_tokens:,.0f} tokens, cost {found.total_cost:.2f}",
    }
    lines = [f"- **{name}:** {value}" for name, value in rows.items() if value]
    return "\n".join([_name(found), *lines, expiry(found)])


def expiry(session: Overview) -> str:
    if not session.expires_at:
        return "" if session.state == "closed" else "The session has no time limit."
    condition = " unless it is used" if session.expires_by == "idle" else ""
    return f"The session closes <t:{session.expires_at // 1000}:R>{condition}."


def _name(session: Overview) -> str:
    label = f"**{plain(shorten(session.label, 30))}** " if session.label else ""
    return f"{label}`{session.id}` {plain(shorten(session.title, 24))}"


def _activity(session: Overview) -> str:
    parts = [
        f"{session.state} `{session.run}`" if session.run else session.state,
        session.approvals and "waiting for a person",
        session.queued and f"{session.queued} queued",
        session.last_error and f"last error `{session.last_error}`",
    ]
    return ", ".join(str(part) for part in parts if part)


def _binding(session: Overview) -> str:
    if conversation := session.bound_to:
        return f"<#{conversation.id}>"
    return "its thread is being opened" if session.awaiting_thread else "not bound"
