"""Commands about the link between this conversation and a session."""

from contextlib import suppress
from typing import Literal

from threadfleet_core.errors import Refusal
from threadfleet_core.records import Overview
from threadfleet_core.settings.values import format_duration, parse_limit
from threadfleet_core.store.sessions import StaleBinding
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.listing import expiry
from threadfleet_gateway.commands.pickers import picks_session
from threadfleet_gateway.requirements import check_can_post


@picks_session
@answered
async def focus(call: Call, session: str) -> str:
    """Bind this conversation to a session

    Args:
        session: Its id or label
    """
    call.policy.check_enabled()
    found = await call.managed_session(session)
    check_can_post(call.interaction.app_permissions, in_thread=bool(call.location.parent))
    await call.store.bindings.focus(call.idem, found.id, call.place)
    return f"Messages here now go to `{found.id}`."


@answered
async def unfocus(call: Call) -> str:
    """Unbind this conversation and leave its session open"""
    session = None
    with suppress(StaleBinding):
        session = (await call.managed_session()).id
    await call.store.bindings.unfocus(call.idem, call.here, session)
    return f"Unbound. `{session}` stays open." if session else "Removed the stale binding."


@answered
async def idle(call: Call, duration: str = "") -> str:
    """Show or set how long this session may go unused

    Args:
        duration: Such as 90m, 2h or 1d, or off
    """
    session = await _set_limit(call, "idle", duration)
    return _describe("Idle limit", session.idle_limit, session)


@answered
async def max_age(call: Call, duration: str = "") -> str:
    """Show or set how long this session may stay bound here

    Args:
        duration: Such as 90m, 2h or 1d, or off
    """
    session = await _set_limit(call, "max_age", duration)
    return _describe("Age limit", session.age_limit, session)


async def _set_limit(call: Call, limit: Literal["idle", "max_age"], duration: str) -> Overview:
    if not duration.strip():
        return await call.session()
    try:
        seconds = parse_limit(duration)
    except ValueError as error:
        raise Refusal(f"That is not a limit: {error}, or `off`.") from None
    session = await call.managed_session()  # a short limit closes it
    await call.store.bindings.limit(call.idem, session.id, limit, seconds)
    return await call.session(session.id)


def _describe(name: str, millis: int, session: Overview) -> str:
    return (
        f"{name} here: **{format_duration(millis / 1000) if millis else 'off'}**. {expiry(session)}"
    )
