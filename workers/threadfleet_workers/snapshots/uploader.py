"""Stores what was captured, behind the turns, and says when that fails."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from threadfleet_core.events import Notice
from threadfleet_core.logs import log
from threadfleet_core.store.leases import Lease
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_workers.snapshots.archive import Archive, Full, Head
from threadfleet_workers.snapshots.local import LocalCopy
from threadfleet_workers.snapshots.manifest import Blobs, Files, Manifest
from threadfleet_workers.workspaces import Tell
from threadfleet_workers.workspaces.programs import Trouble

# Before work that found no room is offered again unchanged.
_RETRY_PAUSE = 60


class Uploader:
    def __init__(self, archive: Archive, lease: Lease, local: LocalCopy, tell: Tell) -> None:
        self.manifest = Manifest()
        """The latest that was captured."""
        self.undoing = False
        self.troubles: dict[str, str] = {}
        """Why something is not saved, by what that is."""
        self._archive, self._lease, self._local, self._tell = archive, lease, local, tell
        self._blobs: Blobs = {}
        self._covers = ""
        self._is_due = self._is_marked = False
        self._refused: Files | None = None
        self._retry_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def begin(self, *, covering: str = "") -> None:
        """The folders now hold what the archive has, or more."""
        self.manifest, self.undoing = self._archive.manifest, self._archive.head.undoing
        self._covers = covering
        self._is_marked = self._local.is_unsaved

    def take(self, manifest: Manifest, blobs: Blobs) -> None:
        if manifest.work is not self.manifest.work:
            self._mark(unsaved=True)
        self.manifest = manifest
        self._blobs |= blobs

    def send(self, *, covering: str = "") -> None:
        self._is_due = True
        self._covers = covering or self._covers
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._keep_sending())

    async def flush(self) -> None:
        if self._task:
            await asyncio.shield(self._task)

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    @contextmanager
    def attempting(self, what: str) -> Iterator[None]:
        """A failure does not stop the session. The thread hears of it once."""
        try:
            yield
        except (Trouble, OSError, StoreRefused) as error:
            log.warning("snapshot_failed", what=what, detail=str(error)[:2000])
            hint = error.hint if isinstance(error, Trouble) else "The worker's log says why."
            if what not in self.troubles:
                text = f"⚠ The {what} could not be saved, so only this worker has it. {hint}"
                self._tell(Notice(text=text))
            self.troubles[what] = hint
            self._mark(unsaved=True)
        else:
            self.troubles.pop(what, None)

    async def _keep_sending(self) -> None:
        with suppress(LeaseLost):  # The actor finds out by itself.
            while self._is_due:
                self._is_due = False
                with self.attempting("latest work"):
                    await self._send()
                if self.troubles:
                    needed = self.manifest.blob_names()
                    self._blobs = {name: it for name, it in self._blobs.items() if name in needed}
            self._mark(unsaved=bool(self.troubles) or self.manifest != self._archive.manifest)

    async def _send(self) -> None:
        archive, manifest, blobs = self._archive, self.manifest, dict(self._blobs)
        covers = "" if "conversation" in self.troubles else self._covers
        head = Head(lacks_work="workspace" in self.troubles, undoing=self.undoing)
        if not await self._fits(manifest, blobs, head, covers):
            smaller = archive.manifest._replace(home=manifest.home)
            await archive.save(self._lease, smaller, blobs, Head(lacks_work=True), covers)
            raise Full
        if self._covers == covers:
            self._covers = ""
        if self.manifest is manifest:
            self._blobs = {}

    async def _fits(self, manifest: Manifest, blobs: Blobs, head: Head, covers: str) -> bool:
        """Saves it if so. The second try has the room that outdated blobs took."""
        if manifest.work is self._refused and time.monotonic() < self._retry_at:
            return False
        for _ in range(2):
            with suppress(Full):
                await self._archive.save(self._lease, manifest, blobs, head, covers)
                return True
            await self._archive.tidy(self._lease)
        self._refused, self._retry_at = manifest.work, time.monotonic() + _RETRY_PAUSE
        return False

    def _mark(self, *, unsaved: bool) -> None:
        if unsaved != self._is_marked:
            with suppress(OSError):  # A full disk must not keep us from uploading.
                self._local.mark(unsaved=unsaved)
                self._is_marked = unsaved
