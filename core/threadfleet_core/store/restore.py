"""Fills Redis from a backup, which cannot know what has been run or posted since.

The keys are loaded and brought to the present under another prefix, and take the fleet's place
in one step. So the fleet may be running, and a restore that fails changes nothing.
"""

import asyncio
import re
from collections.abc import Iterable
from typing import NamedTuple

from redis.exceptions import ResponseError

from threadfleet_core.conversations import DISCORD
from threadfleet_core.errors import SetupError
from threadfleet_core.events import Notice
from threadfleet_core.keys import Key
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import FORMAT, Store
from threadfleet_core.store.archive import Archive, Record
from threadfleet_core.store.link import Link, StoreRefused
from threadfleet_core.store.scripts import Scripts

BATCH_COMMANDS, BATCH_BYTES = 500, 1 << 20
# What processes held or were about to do, and whether dispatch was paused.
_OF_THE_MOMENT = (
    *(Key.WORKERS, Key.LOAD, Key.WORKER, Key.HELD, Key.LEASE, Key.ACTIVATIONS, Key.UNSERVED),
    *(Key.READY, Key.DELIVERING, Key.LAST_CLAIM, Key.DESTINATION, Key.DOUBTS, Key.BUDGET),
    *(Key.PROCESSES, Key.PAUSED),
)
# What a fleet writes to an empty Redis before anyone has started a session.
_DISPOSABLE = (
    *(Key.FORMAT, Key.METRICS, Key.PAUSED, Key.PROCESSES, Key.WORKERS, Key.WORKER),
    *(Key.WATERMARK, Key.LAST_CLAIM, Key.IDEM),
)
_RESTORED = "⚠ The bot's data was restored from a backup of <t:{}:f>, so what was under way here"
_NOTICES = {
    "interrupted": f"{_RESTORED} has ended. Nothing is repeated: send again what went unanswered.",
    "ended": f"{_RESTORED} has ended, and its session is closed. Nothing is repeated.",
}


class Restored(NamedTuple):
    sessions: int
    interrupted: list[str]
    damaged: list[str]


async def restore_backup(
    store: Store, settings: Settings, archive: Archive, *, replace: bool
) -> Restored:
    _check_format(archive)
    staging = f"{store.prefix}~restoring"  # no setting can spell this
    await _adopt(store, settings, None, replace=replace)
    await _clear(store.link, staging)
    try:
        passing = _matcher(*_OF_THE_MOMENT)
        lasting = [record for record in archive.records if not passing.fullmatch(record.name)]
        await write_records(store.link, staging, lasting)
        await store.link.call("SET", Key.FORMAT.under(staging), FORMAT)
        moved = settings.store.model_copy(update={"prefix": staging})
        scripts = Scripts(store.link, settings.model_copy(update={"store": moved}))
        restored = await _bring_to_present(scripts, archive)
        await _adopt(store, settings, staging, replace=replace)
    except (StoreRefused, ResponseError) as error:
        raise SetupError(
            f"Redis would not take the backup, so nothing was changed ({error}). It needs room "
            "for the backup beside what it holds."
        ) from None
    finally:
        if not store.link.problem:
            await _clear(store.link, staging)
    return restored


async def write_records(link: Link, prefix: str, records: Iterable[Record]) -> None:
    batch: list[tuple[object, ...]] = []
    size = 0

    async def send() -> None:
        await asyncio.gather(*(link.call(*command) for command in batch))
        batch.clear()

    for record in records:
        # A batch holds whole keys and deletes them first, so that it is safe to repeat.
        commands = [("UNLINK", f"{prefix}:".encode() + record.name), *record.commands(prefix)]
        batch += commands
        size += sum(len(part) for each in commands for part in each if isinstance(part, bytes))
        if len(batch) > BATCH_COMMANDS or size > BATCH_BYTES:
            await send()
            size = 0
    await send()


def _check_format(archive: Archive) -> None:
    found = next((it.value for it in archive.records if it.name == Key.FORMAT.encode()), None)
    if found not in (None, str(FORMAT).encode()):
        raise SetupError(
            f"The backup's data is not in format {FORMAT}, the one that this Threadfleet knows. "
            "Restore it with the version that wrote the data."
        )


def _matcher(*keys: Key) -> re.Pattern[bytes]:
    return re.compile("|".join(key.format(r"(.+)") for key in keys).encode())


async def _bring_to_present(scripts: Scripts, archive: Archive) -> Restored:
    is_session = re.compile(Key.SESSION.format(r"(\w+)").encode()).fullmatch
    sessions = [found[1].decode() for it in archive.records if (found := is_session(it.name))]
    notices = {
        name: Notice(text=text.format(archive.taken_at // 1000)).to_json()
        for name, text in _NOTICES.items()
    }
    restored = Restored(len(sessions), [], [])
    for session in sessions:
        args = {"session": session, "taken_at": archive.taken_at, "notices": notices}
        try:
            reply = await scripts.run(
                "restore_session", idem=f"restore:{archive.taken_at}:{session}", **args
            )
        except ResponseError:
            restored.damaged.append(session)
            for lane in (Key.INBOX, Key.URGENT, Key.STEERS):
                await scripts.command("DEL", lane, session)
        else:
            restored.interrupted.extend([session] * reply["interrupted"])
    return restored


async def _adopt(store: Store, settings: Settings, staging: str | None, *, replace: bool) -> None:
    reply = await store.scripts.run(
        "adopt_restored",
        prefix=store.prefix,
        staging=staging,
        replace=replace,
        disposable=[key.under(store.prefix, "") for key in _DISPOSABLE],
        accounts=[f"{DISCORD}:{account}" for account in settings.tokens],
    )
    if key := reply.get("occupied_by"):
        raise SetupError(
            f"Redis holds data under this prefix, such as {key}. Back it up, then add --replace "
            "to write over it."
        )


async def _clear(link: Link, prefix: str) -> None:
    scan = None
    while scan != "0":
        scan, names = await link.call("SCAN", scan or 0, "MATCH", f"{prefix}:*", "COUNT", 1000)
        if names:
            await link.call("UNLINK", *names)
