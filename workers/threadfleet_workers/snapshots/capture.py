"""Reads a session's folders into a manifest."""

import asyncio
import os
from collections.abc import Collection
from functools import partial

from threadfleet_core import masking
from threadfleet_core.records import Session
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.snapshots.conversation import find_conversation
from threadfleet_workers.snapshots.folders import Folder
from threadfleet_workers.snapshots.manifest import Blobs, Files, file_of
from threadfleet_workers.snapshots.reader import Reader, check_size, weight
from threadfleet_workers.snapshots.worktree import INDEX, Worktree
from threadfleet_workers.workspaces import Workspace
from threadfleet_workers.workspaces.checkout import run_in

RECORD = "workspace"
# Up to this much, reading takes less than handing the job to a thread.
_QUICK_BYTES, _QUICK_FILES = 64 << 10, 32


def _blank(secrets: Collection[bytes], content: bytes) -> bytes:
    """Only in text, since a checksum may cover anything else. Lengths stay, for `Reader`."""
    for secret in () if b"\0" in content else secrets:
        content = content.replace(secret, b"*" * len(secret))
    return content


class Capture:
    def __init__(
        self, context: Context, session: Session, cell: Cell, workspace: Workspace
    ) -> None:
        settings = context.settings
        values = {it.strip() for it in masking.secret_values(settings, context.environment)}
        secrets = [os.fsencode(it) for it in sorted(values) if len(it) >= masking.SHORTEST_SECRET]
        blank = partial(_blank, secrets)
        self._agent, self._most = settings.agents.get(session.agent), settings.snapshots.max_bytes
        self._home, self._work = (Reader(Folder(it), blank) for it in (cell.home, cell.work))
        self._workspace = workspace
        self._is_quick = False
        self.worktree = Worktree(
            self._work.folder, partial(run_in, cell), is_checkout=bool(session.project)
        )

    async def conversation(self, before: Files, into: Blobs, *, thorough: bool) -> Files:
        if not (self._agent and self._agent.state):
            return before
        agent, home, most = self._agent, self._home, self._most
        if self._is_quick:
            found = find_conversation(home.folder, agent, most)
        else:
            found = await asyncio.to_thread(find_conversation, home.folder, agent, most)
        self._is_quick = len(found) <= _QUICK_FILES
        check_size(found, most)
        if thorough:
            home.forget()
        logs = [before[path] for path in found if path.endswith(".jsonl") and path in before]
        if not thorough and weight(found).total() - sum(it.size for it in logs) < _QUICK_BYTES:
            return home.read(found, before, into, trust_logs=True)
        return await asyncio.to_thread(home.read, found, before, into, trust_logs=not thorough)

    async def work(self, before: Files, into: Blobs, *, is_fresh: bool) -> Files:
        found, staged = await self.worktree.find(self._most, is_fresh=is_fresh)
        check_size(found, self._most)
        files = await asyncio.to_thread(self._work.read, found, before, into)
        if self.worktree.is_checkout:
            files = {**files, INDEX: file_of(staged, into)}
        return before if files == before else files

    def notes(self, into: Blobs) -> Files:
        record = self._workspace.portable_record()
        return {RECORD: file_of(record, into)} if record else {}
