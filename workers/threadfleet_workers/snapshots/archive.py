"""One session's stored snapshot: a head in Redis, which names a log of changes to its manifest."""

from collections.abc import Iterable, Iterator

from threadfleet_core.events import Value
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.leases import Lease
from threadfleet_workers.snapshots.bucket import bucket_of
from threadfleet_workers.snapshots.manifest import DAMAGED, Blobs, Manifest, pack, unpack
from threadfleet_workers.workspaces.programs import Trouble

# After this many changes or bytes the log starts anew, and blobs that nothing needs are dropped.
_LONGEST_LOG, _MOST_ADDED = 50, 1 << 20
# Blobs in one step. To Redis, few enough not to hold up the queues or swell its buffers.
_BATCH, _REDIS_BATCH = 16, 4


class Full(Trouble):
    def __init__(self) -> None:
        super().__init__(
            "Redis has no room for it. An operator can set `snapshots.url`, or raise "
            "`snapshots.redis_bytes` and Redis's memory."
        )


class Head(Value):
    log: tuple[str, ...] = ()
    lacks_work: bool = False  # the latest files could not be saved
    undoing: bool = False  # an undo is saved, and nobody has been told so yet


def _batches(names: Iterable[str], size: int = _BATCH) -> Iterator[list[str]]:
    listed = list(names)
    return (listed[at : at + size] for at in range(0, len(listed), size))


class Archive:
    def __init__(self, settings: Settings, store: Store, session: str) -> None:
        self.manifest, self.head = Manifest(), Head()
        """As last loaded or saved."""
        self._settings, self._store, self._session = settings, store, session
        self._stored: set[str] = set()
        self._added = 0
        self._is_registered = False

    async def load(self, head: str) -> None:
        loaded = Head.model_validate_json(head)
        blobs = await self.fetch(loaded.log)
        self.manifest = Manifest.replay(unpack(name, blobs) for name in loaded.log)
        self.head, self._stored = loaded, {*loaded.log, *self.manifest.blob_names()}

    async def fetch(self, names: Iterable[str]) -> Blobs:
        """From Redis too, which has what was saved before there was a bucket."""
        blobs: Blobs = {}
        bucket = bucket_of(self._settings)
        for batch in _batches(names):
            found = await self._store.snapshots.blobs(self._session, batch)
            blobs |= {name: blob for name, blob in zip(batch, found, strict=True) if blob}
            if bucket and (batch := [name for name in batch if name not in blobs]):
                found = await bucket.get(self._session, batch)
                blobs |= {name: blob for name, blob in zip(batch, found, strict=True) if blob}
            if missing := [name for name in batch if name not in blobs]:
                raise Trouble(DAMAGED, f"blob {missing[0]} is missing")
        return blobs

    async def save(
        self, lease: Lease, manifest: Manifest, blobs: Blobs, head: Head, covers: str = ""
    ) -> None:
        """The head moves last, so a crash leaves the snapshot before this one whole."""
        starts_anew = len(self.head.log) >= _LONGEST_LOG or self._added > _MOST_ADDED
        log, since = ((), Manifest()) if starts_anew else (self.head.log, self.manifest)
        tables = zip(manifest, since, strict=True)
        needed = Manifest(*({} if new is old else new for new, old in tables)).blob_names()
        adding = {name: blobs[name] for name in needed - self._stored}
        if changes := manifest.changes_since(since):
            log = (*log, pack(changes, adding)[0])
        head = head.model_copy(update={"log": log})
        if head == self.head and not covers:
            return
        await self._send(lease, adding, head, covers)
        self.manifest, self.head = manifest, head
        self._stored |= adding.keys()
        self._added = sum(map(len, adding.values())) + (0 if starts_anew else self._added)
        if starts_anew:
            await self.tidy(lease)

    async def tidy(self, lease: Lease) -> None:
        """Drops the blobs that the saved snapshot does not need."""
        self._stored = {*self.head.log, *self.manifest.blob_names()}
        spare = await self._store.snapshots.blob_names(self._session) - self._stored
        bucket = bucket_of(self._settings)
        outside = await bucket.names(self._session) - self._stored if bucket else set()
        await lease.save_snapshot(drop=list(spare))  # It also proves that we still may.
        if bucket:
            await bucket.drop(self._session, outside)

    async def copy(self, lease: Lease, source: "Archive", manifest: Manifest) -> None:
        """Begin this snapshot, of a session to come, as that part of the lease's own."""
        blobs = await source.fetch(manifest.blob_names())
        changes = manifest.changes_since(Manifest())
        await self._send(lease, blobs, Head(log=(pack(changes, blobs)[0],) if changes else ()), "")

    async def _send(self, lease: Lease, blobs: Blobs, head: Head, covers: str) -> None:
        heir = None if self._session == lease.session else self._session
        budget = self._settings.snapshots.redis_bytes
        bucket = bucket_of(self._settings)
        size = _BATCH if bucket else _REDIS_BATCH
        batches = [{name: blobs[name] for name in batch} for batch in _batches(blobs, size)]
        last = {}
        if bucket:
            if batches and not self._is_registered:  # first, so that a purge finds whatever we put
                self._is_registered = await lease.save_snapshot(heir=heir, in_bucket=True)
            for batch in batches:
                await bucket.put(self._session, batch)
        elif batches:
            last = batches.pop()
            for batch in batches:
                if not await lease.save_snapshot(heir=heir, blobs=batch, budget=budget):
                    raise Full
        text = head.model_dump_json(exclude_defaults=True)
        if not await lease.save_snapshot(
            heir=heir, blobs=last, budget=budget, head=text, covers=covers
        ):
            raise Full
