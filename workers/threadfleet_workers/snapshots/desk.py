"""A session's files, as a folder of a person's own."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from threadfleet_core.errors import Refusal, SetupError
from threadfleet_core.logs import log
from threadfleet_core.records import Session
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import environment
from threadfleet_core.store import Store
from threadfleet_workers.snapshots.archive import Archive
from threadfleet_workers.snapshots.capture import RECORD
from threadfleet_workers.snapshots.folders import Folder
from threadfleet_workers.snapshots.manifest import content_of
from threadfleet_workers.snapshots.worktree import Worktree
from threadfleet_workers.workspaces import Record
from threadfleet_workers.workspaces.mirror import Mirror
from threadfleet_workers.workspaces.programs import Trouble, configured, run

# The agent wrote these, and git would run or follow what they name with the person's rights.
_UNSAFE = re.compile(
    r"(.*/)?\.git/(modules/.+/)?(config(\.worktree)?|commondir|hooks(/.*)?|objects/info/.*)"
    r"|(.*/)?\.git/rebase-merge/git-rebase-todo",
    re.IGNORECASE | re.DOTALL,
)


async def export(settings: Settings, store: Store, session_id: str, folder: Path) -> None:
    """`folder` must be new or empty. It is filled whole or not at all."""
    try:
        if not (session := await store.sessions.find(session_id)):
            raise SetupError(f"There is no session {session_id!r}. It may be past store.retention.")
        if Path(session.cwd).is_absolute():
            raise SetupError(f"That session's files are not saved. They are in {session.cwd}.")
        folder = folder.resolve()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise SetupError(f"{folder} is not an empty folder. Name a new one.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
            (await _build(settings, store, session, Path(scratch))).replace(folder)
    except Trouble as trouble:
        raise SetupError(trouble.hint) from trouble
    except (OSError, Refusal) as error:
        raise SetupError(f"Cannot export to {folder}: {error}") from error


async def _build(settings: Settings, store: Store, session: Session, scratch: Path) -> Path:
    latest, archive = await store.snapshots.latest(session.id), Archive(settings, store, session.id)
    if latest.head:
        await archive.load(latest.head)
    manifest, work = archive.manifest, scratch / "work"
    if not latest.head or (session.project and RECORD not in manifest.notes):
        raise Trouble("Nothing of that session has been saved yet.")
    if latest.uncovered or archive.head.lacks_work:
        log.warning("export_lacks_latest_work", session=session.id)
    blobs = await archive.fetch(manifest._replace(home={}, undo={}).blob_names())
    env = {"PATH": os.pathsep.join(os.get_exec_path()), "GIT_CONFIG_NOSYSTEM": "1"} | configured([])

    async def run_there(*argv: str, feed: bytes = b"") -> bytes:
        return await run(argv, env | {"GIT_DIR": str(work / ".git")}, cwd=work, feed=feed)

    work.mkdir()
    if session.project:
        if not (project := settings.projects.get(session.project)):
            raise Trouble(f"The settings have no project {session.project!r}.")
        branch = Record.model_validate_json(content_of(manifest.notes[RECORD], blobs)).branch
        mirror = Mirror(scratch, project.repo, environment().get(project.token_env, "").strip())
        await mirror.fetch(branch.fork_pull)
        await mirror.recover(branch.start)
        await run_there("git", "init", "--quiet", "--template=")
        await run_there("git", "remote", "add", "--", "origin", project.repo)
        await mirror.lend(work / ".git/objects")
    files = {
        path: entry
        for path, entry in manifest.work.items()
        if not _UNSAFE.fullmatch(path) and not (entry.kind == "link" and ".git" in path.split("/"))
    }
    worktree = Worktree(Folder(work), run_there, is_checkout=bool(session.project))
    await worktree.put_back(files, blobs, now={})
    return work
