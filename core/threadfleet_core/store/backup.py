"""Copies every key under the prefix as it was at one moment, while the fleet goes on.

Redis tells us which keys change while we copy them in small steps. Those are then read again in
one step, until a step goes by in which no other key changed. That step is the moment.
"""

from collections import deque
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from redis.exceptions import OutOfMemoryError, RedisError, ResponseError

from threadfleet_core.errors import SetupError
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.archive import Archive, Record
from threadfleet_core.store.link import connection_pool

STEP_KEYS, STEP_BYTES = 200, 1 << 20
# A key that changed in one of this many rounds is likely to change in the next.
HOT_ROUNDS = 50
MOST_ROUNDS = 1000
PATIENCE = 60
_WAY_OUT = "Use --in-one-step, which makes the fleet wait while it reads."


async def take_backup(settings: Settings, *, in_one_step: bool = False) -> Archive:
    pool = connection_pool(settings.redis_url.get_secret_value(), socket_timeout=PATIENCE)
    # Not a Link: after a reconnection we would hear of no more changes, and never know.
    reader, listener = (pool.make_connection() for _ in range(2))  # type: ignore[no-untyped-call]
    copy = _Copy(reader, listener, settings.store.prefix)
    try:
        await (copy.read([]) if in_one_step else copy.read_in_steps())
        seconds, micros = map(int, await _ask(reader, "TIME"))
    except (RedisError, OSError) as error:
        raise SetupError(f"The backup broke off ({error}). Try again.") from None
    finally:
        await reader.disconnect(nowait=True)
        await listener.disconnect(nowait=True)
    return Archive(seconds * 1000 + micros // 1000, sorted(copy.records.values()))


async def _ask(connection: Any, *command: object) -> Any:
    await connection.send_command(*command)
    return await connection.read_response()


class _Copy:
    def __init__(self, reader: Any, listener: Any, prefix: str) -> None:
        self.records: dict[bytes, Record] = {}
        self._reader, self._listener, self._start = reader, listener, f"{prefix}:"
        self._script = files("threadfleet_lua").joinpath("raw/read_keys.lua").read_bytes()

    async def read_in_steps(self) -> None:
        await self._listen()
        scan = None
        while scan != b"0":
            scan, names = await _ask(
                self._reader, "SCAN", scan or 0, "MATCH", f"{self._start}*", "COUNT", STEP_KEYS
            )
            await self._read_gently(names)
        await self._read_gently(await self._changes())

        recent: deque[set[bytes]] = deque(maxlen=HOT_ROUNDS)
        hot: set[bytes] = set()
        for _ in range(MOST_ROUNDS):
            if (changed := await self._changes()) <= hot:
                return
            recent.append(changed)
            hot = set().union(*recent)
            await self.read(list(hot))
        raise SetupError(f"The data changes faster than it can be copied from here. {_WAY_OUT}")

    async def read(self, names: list[bytes], budget: int = 0) -> int:
        """In one step. No names means all. Returns how many fitted the budget of bytes."""
        found = await _ask(self._reader, "EVAL", self._script, 0, budget, f"{self._start}*", *names)
        for name, kind, ttl, value in found:
            if kind == b"none":
                self.records.pop(name, None)
            else:
                self.records[name] = Record(name[len(self._start) :], kind.decode(), ttl, value)
        return len(found)

    async def _read_gently(self, names: Iterable[bytes]) -> None:
        left = list(names)
        while left:
            del left[: await self.read(left[:STEP_KEYS], STEP_BYTES)]

    async def _listen(self) -> None:
        try:
            listener = await _ask(self._listener, "CLIENT", "ID")
            await _ask(self._listener, "SUBSCRIBE", "__redis__:invalidate")
            options = "ON", "REDIRECT", listener, "BCAST", "PREFIX", self._start
            await _ask(self._reader, "CLIENT", "TRACKING", *options)
        except OutOfMemoryError:
            raise SetupError(f"Redis is too full to report changes. {_WAY_OUT}") from None
        except ResponseError:
            raise SetupError(f"This Redis does not allow CLIENT TRACKING. {_WAY_OUT}") from None

    async def _changes(self) -> set[bytes]:
        """Since the last call. Redis sends them all before it answers a later PING."""
        changed: set[bytes] = set()
        reply = await _ask(self._listener, "PING")
        while reply[0] == b"message":
            if reply[2] is None:
                raise SetupError("Redis was flushed during the backup.")
            changed.update(reply[2])
            reply = await self._listener.read_response()
        return changed
