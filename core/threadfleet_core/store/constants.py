"""The keys, states, settings and wording that Python defines and the Lua scripts use."""

from collections.abc import Iterable, Mapping
from typing import Any

from threadfleet_core import wording
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Error, Notice
from threadfleet_core.keys import Key
from threadfleet_core.records import Prompt
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.states import RUN_MOVES, SESSION_MOVES
from threadfleet_lua.loader import Constants


def millis(seconds: float | None) -> int:
    """Lua's form of a duration, in which 0 means "off"."""
    return round((seconds or 0) * 1000)


def lua_constants(settings: Settings) -> Constants:
    store, limits = settings.store, settings.limits
    config = {
        "idempotency_ttl": millis(store.idempotency_ttl),
        "retention": millis(store.retention),
        "history_per_session": store.history_per_session,
        "history_bytes": store.history_bytes,
        "session_idle": millis(settings.sessions.idle),
        "binding_idle": millis(settings.bindings.idle),
        "binding_max_age": millis(settings.bindings.max_age),
        "auto_unbind": settings.bindings.auto_unbind,
        "lease": millis(settings.recovery.lease),
        "continue_after_crash": settings.recovery.continue_after_crash,
        "max_sessions": limits.max_sessions,
        "sessions_per_account": limits.sessions_per_account or limits.max_sessions,
        "sessions_per_user": limits.sessions_per_user,
        "queued_prompts": limits.queued_prompts,
        "daily_cost": limits.daily_cost or 0,
        "daily_tokens": limits.daily_tokens or 0,
        "steer_when_busy": settings.dispatch.when_busy == "steer",
        "max_children": settings.spawn.max_children,
        "requests_per_second": settings.discord.requests_per_second,
        "session_moves": _listed(SESSION_MOVES),
        "run_moves": _listed(RUN_MOVES),
    }
    stock = {
        "worker_lost": Error.of(AgentFailure(Cause.WORKER_LOST)).to_json(),
        "continue_prompt": Prompt(text=wording.CONTINUE).model_dump_json(exclude_defaults=True),
        "child_report": wording.CHILD_REPORT,
        **{name: Notice(text=text).to_json() for name, text in wording.NOTICES.items()},
    }
    keys = {key.name.lower(): f"{store.prefix}:{key}" for key in Key}
    return {"config": config, "stock": stock, "key": keys}


def _listed(moves: Mapping[Any, Iterable[str]]) -> str:
    return ", ".join(f"{at} -> {to}" for at in moves for to in sorted(moves[at]))
