"""Runs the Lua scripts, and logs the state changes that they report."""

import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, cast

import orjson
from redis.exceptions import NoScriptError

from threadfleet_core.errors import ThreadfleetError
from threadfleet_core.keys import Key
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.constants import lua_constants
from threadfleet_core.store.link import Link
from threadfleet_core.store.refusals import refusal
from threadfleet_lua.loader import assemble

Reply = dict[str, Any]


class LeaseLost(ThreadfleetError):
    """Our hold on the session has ended. Stop working on it and write nothing more."""


def prefixed(fields: Mapping[str, str], prefix: str) -> dict[str, str]:
    """The fields of a flat hash that form a table of their own, such as `option:mode`."""
    return {name.removeprefix(prefix): it for name, it in fields.items() if name.startswith(prefix)}


class Scripts:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._prefix = settings.store.prefix
        self._constants = lua_constants(settings)
        self._sources: dict[str, tuple[str, str]] = {}

    async def run(self, script: str, /, **args: object) -> Reply:
        """Arguments that are None are left out, since Lua takes JSON's null for true."""
        if script not in self._sources:
            source = assemble(script, self._constants)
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

    async def scan(self, script: str, found: str, /, **args: object) -> AsyncIterator[Any]:
        """What a script that works a page at a time lists under `found`, from all its pages."""
        scan = "0"
        while True:
            reply = await self.run(script, scan=scan, **args)
            for each in reply[found]:
                yield each
            if (scan := reply["scan"]) == "0":
                return

    async def command(self, name: str, key: Key, *parts: str, then: Sequence[object] = ()) -> Any:
        """One plain command on one key, for what needs no script."""
        return await self._link.call(name, key.under(self._prefix, *parts), *then)
