"""Saves a session's conversation and files, so that any worker can carry it on."""

import asyncio
from contextlib import suppress
from pathlib import Path

from threadfleet_core.errors import Cause
from threadfleet_core.events import Notice
from threadfleet_core.logs import log
from threadfleet_core.records import Session
from threadfleet_core.store.snapshots import Latest
from threadfleet_core.tasks import Tasks
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.line import Line
from threadfleet_workers.snapshots import undo
from threadfleet_workers.snapshots.archive import Archive, Head
from threadfleet_workers.snapshots.capture import RECORD, Capture
from threadfleet_workers.snapshots.desk import export
from threadfleet_workers.snapshots.folders import Folder
from threadfleet_workers.snapshots.local import LocalCopy
from threadfleet_workers.snapshots.manifest import Blobs, Manifest, blob_names, content_of
from threadfleet_workers.snapshots.sweeping import sweep_folders
from threadfleet_workers.snapshots.uploader import Uploader
from threadfleet_workers.workspaces import Workspace, failing_as, spares
from threadfleet_workers.workspaces.programs import Trouble

__all__ = ["Snapshots", "export", "sweep_folders"]

# Less than it takes for an actor to count as stuck.
LEAVE_PATIENCE = 45
_BEHIND = Notice(
    text="⚠ This session moved to another worker before its latest work was saved. The agent may "
    "not remember the last turn, and recent changes to files may be missing."
)


class Snapshots:
    """Trouble that a person should hear of is an AgentFailure with a hint."""

    def __init__(
        self, context: Context, session: Session, line: Line, cell: Cell, workspace: Workspace
    ) -> None:
        self.is_open = False
        """The folders are whole and up to date, so that they may be used and saved."""
        self._context, self._session, self._line = context, session, line
        self._cell, self._workspace = cell, workspace
        self._settings = context.settings.snapshots
        self._local = LocalCopy(cell.folder)
        self._archive = Archive(context.settings, context.store, session.id)
        self._capture = Capture(context, session, cell, workspace)
        self._uploader = Uploader(self._archive, line.lease, self._local, line.emit)
        self._has_work = not Path(session.cwd).is_absolute()
        self._reading, self._tasks = asyncio.Lock(), Tasks()
        self._latest: asyncio.Task[object] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._tools_seen = 0
        self._may_begin_step = self._needs_scan = self._is_fresh = False

    async def open(self) -> None:
        """Bring the folders up to date. Call `opened` once the workspace is prepared too."""
        if self.is_open:
            return
        with failing_as(Cause.WORKSPACE_FAILED):
            while not self._local.hold():  # It is being cleared.
                await asyncio.sleep(0.05)
                await asyncio.to_thread(self._cell.prepare)
            latest = await self._context.store.snapshots.latest(self._session.id)
            is_current = self._local.fence >= latest.fence
            if latest.head and is_current:
                with suppress(Trouble):  # We have it all here, and will save it anew.
                    await self._archive.load(latest.head)
            elif latest.head:
                await self._archive.load(latest.head)
                await self._restore(latest)
            is_behind = bool(latest.uncovered) or self._archive.head.lacks_work
            ran_elsewhere = bool(latest.uncovered) and self._local.fence < latest.outrun_at
            if ran_elsewhere or (is_behind and not is_current):
                self._line.emit(_BEHIND)
            self._local.claim(self._line.lease.fence)
        self._uploader.begin(covering=latest.uncovered)
        self._is_fresh, self._may_begin_step = not is_current, is_behind and is_current
        self._needs_scan = bool(self._session.project) or self._line.lease.fence > 1
        self.is_open = True

    def opened(self) -> None:
        """A checkout is saved at once, so that its first turn can be undone."""
        if self._needs_scan:
            self._save()

    @property
    def reading(self) -> asyncio.Task[object] | None:
        """What the next turn must wait for. Uploading goes on behind it."""
        return self._latest if self._latest and not self._latest.done() else None

    async def settled(self) -> None:
        if reading := self.reading:
            await asyncio.wait([reading])

    def run_ended(self, run: str, *, is_chore: bool, is_cut: bool) -> None:
        self._uploader.undoing &= is_chore and is_cut
        self._needs_scan |= is_chore or self._line.used_tools
        self._may_begin_step &= not is_chore
        self._save(covering="" if is_chore else run)

    def turn_began(self) -> None:
        self._may_begin_step = True
        self._save_later()

    def turn_stopped(self) -> None:
        if self._timer:
            self._timer.cancel()

    def agent_stopped(self) -> None:
        self._save(thorough=True)

    async def flush(self) -> None:
        """Until all is stored, or storing has failed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LEAVE_PATIENCE):
                await self.settled()
                await self._uploader.flush()

    async def close(self) -> None:
        self.is_open = False
        try:
            await self._tasks.finish()
            await self._uploader.stop()
        finally:
            self._local.release()

    async def undo(self) -> bool:
        """Put the workspace back to before the latest turn that changed it, if there is one."""
        # It goes on if its caller is cancelled, and the next turn waits for it.
        self._latest = undoing = self._tasks.start(self._undo())
        with failing_as(Cause.CHORE_FAILED):
            return bool(await asyncio.shield(undoing))

    async def copy_to(self, session_id: str) -> None:
        """That session, which must be spawned within an hour, begins as this one is now."""
        with failing_as(Cause.CHORE_FAILED):
            async with self._reading:
                manifest = (await self._save_now())._replace(undo={})
                heir = Archive(self._context.settings, self._context.store, session_id)
                await heir.copy(self._line.lease, self._archive, manifest)

    async def _restore(self, latest: Latest) -> None:
        cell, manifest = self._cell, self._archive.manifest
        blobs = await self._archive.fetch(manifest._replace(undo={}).blob_names())
        self._local.disown()
        if self._local.is_unsaved:
            place = self._local.set_aside(cell.work, self._line.lease.fence)
            log.warning("unsaved_work_set_aside", folder=str(place))
        self._workspace.forget()
        for folder in (cell.home, cell.work):
            await spares.remove(folder)
        await asyncio.to_thread(cell.prepare)
        await asyncio.to_thread(Folder(cell.home).write, manifest.home, blobs)
        put_back = self._capture.worktree.put_back
        if record := manifest.notes.get(RECORD):
            async with self._workspace.rebuilding(content_of(record, blobs), not latest.fence):
                await put_back(manifest.work, blobs, now={})
        elif not self._session.project:
            await put_back(manifest.work, blobs, now={})
        log.info("snapshot_restored", files=len(manifest.home) + len(manifest.work))

    def _save_later(self) -> None:
        def save() -> None:
            if self._tools_seen != self._line.tool_events and not self.reading:
                self._save()
            self._save_later()

        self._timer = asyncio.get_running_loop().call_later(self._settings.interval, save)

    def _save(self, *, covering: str = "", thorough: bool = False) -> None:
        async def save() -> None:
            async with self._reading:
                if self.is_open:
                    await self._read(thorough=thorough)
                    self._uploader.send(covering=covering)

        if self.is_open:
            self._latest = self._tasks.start(save())

    async def _save_now(self) -> Manifest:
        await self._read(thorough=True)
        self._uploader.send()
        await self._uploader.flush()
        if trouble := next(iter(self._uploader.troubles.values()), None):
            raise Trouble(f"The session could not be saved. {trouble}")
        return self._archive.manifest

    async def _read(self, *, thorough: bool) -> None:
        uploader, capture = self._uploader, self._capture
        manifest, blobs = uploader.manifest, Blobs()
        with uploader.attempting("conversation"):
            home = await capture.conversation(manifest.home, blobs, thorough=thorough)
            manifest = manifest._replace(home=home)
        used_tools = self._tools_seen != self._line.tool_events
        # Something that a tool left running may have written since.
        is_due = used_tools or self._needs_scan or (thorough and bool(manifest.work))
        self._tools_seen, self._needs_scan = self._line.tool_events, False
        if self._has_work and is_due:
            with uploader.attempting("workspace"):
                manifest = await self._with_work(manifest, blobs)
        uploader.take(manifest, blobs)

    async def _with_work(self, before: Manifest, blobs: Blobs) -> Manifest:
        is_fresh, self._is_fresh = self._is_fresh and not self._tools_seen, False
        work = await self._capture.work(before.work, blobs, is_fresh=is_fresh)
        has_past = RECORD in before.notes or not self._session.project
        after = undo.record(
            before,
            work,
            may_begin=self._may_begin_step and has_past,
            steps=self._settings.undo_steps,
            most=self._settings.max_bytes,
        )
        self._may_begin_step &= undo.latest_step(after) == undo.latest_step(before)
        return after._replace(notes=self._capture.notes(blobs))

    async def _undo(self) -> bool:
        async with self._reading:
            if self._uploader.undoing:  # This is that chore again, after it was cut short.
                return True
            now = await self._save_now()
            self._may_begin_step = False
            if not now.undo:
                return False
            earlier = undo.step_back(now)
            blobs = await self._archive.fetch(
                blob_names(self._capture.worktree.to_write(earlier.work, now.work).values())
            )
            # From here until the files match, whoever opens the session restores it.
            self.is_open = False
            self._local.disown()
            await self._archive.save(self._line.lease, earlier, {}, Head(undoing=True))
            await self._capture.worktree.put_back(earlier.work, blobs, now=now.work)
            self._local.claim(self._line.lease.fence)
            self._uploader.begin()
            self.is_open = True
            return True
