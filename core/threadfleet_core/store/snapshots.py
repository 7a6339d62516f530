"""Reading the sessions' snapshots. Only a lease's holder writes one."""

from base64 import b64decode
from collections.abc import Sequence
from typing import NamedTuple

from threadfleet_core.keys import Key
from threadfleet_core.store.scripts import Scripts


class Latest(NamedTuple):
    head: str  # empty if nothing has been saved
    fence: int  # of the lease that saved it; 0 if another session did
    uncovered: str  # the latest run that the thread has shown, if the snapshot is from before it
    outrun_at: int  # the fence under which that run began


class SavedSnapshots:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def latest(self, session: str) -> Latest:
        found = await self._scripts.run("find_snapshot", session=session)
        fence, outrun_at = (int(found.get(name, 0)) for name in ("fence", "outrun_at"))
        return Latest(found.get("head", ""), fence, found.get("uncovered", ""), outrun_at)

    async def blobs(self, session: str, names: Sequence[str]) -> list[bytes | None]:
        found = await self._scripts.command("HMGET", Key.BLOBS, session, then=names)
        return [b64decode(blob) if blob else None for blob in found]

    async def blob_names(self, session: str) -> set[str]:
        return set(await self._scripts.command("HKEYS", Key.BLOBS, session))

    async def litter(self) -> list[str]:
        """Some purged sessions whose blobs are still in the bucket."""
        return list(await self._scripts.command("SRANDMEMBER", Key.SNAPSHOT_LITTER, then=[100]))

    async def forget_litter(self, session: str) -> None:
        await self._scripts.command("SREM", Key.SNAPSHOT_LITTER, then=[session])
