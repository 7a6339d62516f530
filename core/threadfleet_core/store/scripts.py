"""Runs the Lua scripts, and gives them the keys, states and settings that Python defines."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, cast

import orjson
from redis.exceptions import NoScriptError

from threadfleet_core import wording
from threadfleet_core.errors import AgentFailure, Cause, ThreadfleetError
from threadfleet_core.events import Error, Notice
from threadfleet_core.keys import Key
from threadfleet_core.logs import log
from threadfleet_core.records import Prompt
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.states import RUN_MOVES, SESSION_MOVES
from threadfleet_core.store.link import Link
from threadfleet_core.store.refusals import refusal
from threadfleet_lua.loader import assemble

Reply = dict[str, Any]


class LeaseLost(ThreadfleetError):
    """Our hold on the session has ended. Stop working on it and write nothing more."""


def millis(seconds: float | None) -> int:
    """Lua's form of a duration, in which 0 means "off"."""
    return round((seconds or 0) * 1000)


def prefixed(fields: Mapping[str, str], prefix: str) -> dict[str, str]:
    """The fields of a flat hash that form a table of their own, such as `option:mode`."""
    return {name.removeprefix(prefix): it for name, it in fields.items() if name.startswith(prefix)}


class Scripts:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._prefix = settings.store.prefix
        self._preamble = _preamble(settings)
        self._sources: dict[str, tuple[str, str]] = {}

    async def run(self, script: str, /, **args: object) -> Reply:
        """Arguments that are None are left out, since Lua takes JSON's null for true."""
        if script not in self._sources:
            source = assemble(script, self._preamble)
            self._sources[script] = source, hashlib.sha1(source.encode()).hexdigest()
        source, digest = self._sources[script]
        packed = orjson.dumps({name: value for name, value in args.items() if value is not None})
        try:
            raw = await self._link.call("EVALSHA", digest, 0, packed)
        except NoScriptError:
            raw = await self._link.call("EVAL", source, 0, packed)
        reply, changes = cast(tuple[Reply, list[Reply]], orjson.loads(raw))
        for change in changes:
            log.info(change.pop("event"), **change)
        if "refused" in reply:
            raise refusal(reply)
        if "lease_lost" in reply:
            raise LeaseLost(args.get("session"))
        return reply

    async def command(self, name: str, key: Key, *parts: str, then: Sequence[object] = ()) -> Any:
        """One plain command on one key, for what needs no script."""
        return await self._link.call(name, key.under(self._prefix, *parts), *then)


def _preamble(settings: Settings) -> str:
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
    }
    stock = {
        "worker_lost": Error.of(AgentFailure(Cause.WORKER_LOST)).to_json(),
        "continue_prompt": Prompt(text=wording.CONTINUE).model_dump_json(exclude_defaults=True),
        "child_report": wording.CHILD_REPORT,
        **{name: Notice(text=text).to_json() for name, text in wording.NOTICES.items()},
    }
    tables = {
        "config": config,
        "stock": stock,
        "SESSION_MOVES": {at: dict.fromkeys(sorted(to), True) for at, to in SESSION_MOVES.items()},
        "RUN_MOVES": {at: dict.fromkeys(sorted(to), True) for at, to in RUN_MOVES.items()},
    }
    keys = ",".join(f"{key.name.lower()}={_speller(key, store.prefix)}" for key in Key)
    return "".join(f"local {name}={_literal(table)}\n" for name, table in tables.items()) + (
        f"local key={{{keys}}}\n"
    )


def _speller(key: Key, prefix: str) -> str:
    before, hole, after = f"{prefix}:{key}".partition("{}")
    return f'function(id) return "{before}"..id.."{after}" end' if hole else f'"{before}"'


def _literal(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}={_literal(each)}" for name, each in value.items()) + "}"
    return orjson.dumps(value).decode()  # JSON spells numbers, booleans and plain text as Lua does
