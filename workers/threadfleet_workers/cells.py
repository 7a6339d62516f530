"""A session's folders on this worker, and the way to run a program within them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from threadfleet_core import tools
from threadfleet_core.errors import Refusal
from threadfleet_core.markdown import code
from threadfleet_core.records import Session
from threadfleet_workers import confinement
from threadfleet_workers.context import Context
from threadfleet_workers.processes import MARK, Mark

_ALWAYS_PASSED = ("LANG", "LC_ALL", "TZ")


class Cell:
    def __init__(self, context: Context, session: Session, mark: Mark) -> None:
        self.folder = context.settings.home / "sessions" / session.id
        """The worker's own. The session may use only the four below."""
        self.home, self.work, self.tmp = (self.folder / name for name in ("home", "work", "tmp"))
        self.given = self.folder / "given"
        """Written by the worker, and only read by the session."""
        self.holds_foreign_code = False
        """The checkout came from outside the team, so nothing in it may run unasked."""
        self._context, self._mark = context, mark
        self._user = confinement.session_user(context.settings)
        self._project = context.settings.projects.get(session.project)

    def prepare(self) -> None:
        """Blocks on the disk."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.home, self.work, self.tmp, self.given):
            folder.mkdir(exist_ok=True)
        if self._user:
            os.chown(self.folder, -1, self._user)
            self.folder.chmod(0o710)
            self.folder.parent.chmod(0o711)
            self.given.chmod(0o755)
            for folder in (self.home, self.work, self.tmp):
                if folder.stat().st_uid != self._user:
                    self.adopt(folder)

    def adopt(self, path: Path) -> None:
        """Make a tree that the worker has put in the session's folders the session's own."""
        if not (user := self._user):
            return
        if not path.is_symlink() and path.is_dir():
            for _, folders, files, parent in os.fwalk(path):
                for name in folders:
                    os.chown(name, user, user, dir_fd=parent, follow_symlinks=False)
                for name in files:
                    # A file with a second name may also be the mirror's, or another session's.
                    if os.lstat(name, dir_fd=parent).st_nlink == 1:
                        os.chown(name, user, user, dir_fd=parent, follow_symlinks=False)
        os.lchown(path, user, user)

    def make_folder(self, root: Path, inner: Path) -> None:
        """Within `home` or `work`. A link that the session left on the way is an OSError."""
        os.close(self._open_folder(root, inner))

    def write(self, root: Path, inner: Path, content: bytes) -> None:
        """Likewise. Whatever has the file's name is replaced, not written through."""
        folder = self._open_folder(root, inner.parent)
        try:
            with suppress(FileNotFoundError):
                os.unlink(inner.name, dir_fd=folder)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(inner.name, flags, 0o600, dir_fd=folder), "wb") as file:
                file.write(content)
                self._hand_over(file.fileno())
        finally:
            os.close(folder)

    def command(
        self, argv: Sequence[str], *, readable: Sequence[str] = (), writable: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """What to run so that `argv` has the session's rights, and those paths besides."""
        return confinement.command(
            self._context.settings,
            self.folder,
            argv,
            readable=(self.given, *readable),
            writable=(self.home, self.work, self.tmp, *writable),
        )

    def environment(
        self, passed: Sequence[str] = (), fixed: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """All that a program of this session gets, with these further variables of the worker's."""
        project, ours = self._project, self._context.environment
        names = (*_ALWAYS_PASSED, *passed, *(project.env if project else ()))
        env = {"PATH": tools.agent_path(), "HOME": str(self.home), "TMPDIR": str(self.tmp)}
        env |= {name: ours[name] for name in names if ours.get(name)}
        env |= {**(project.set_env if project else {}), **(fixed or {}), MARK: str(self._mark)}
        return confinement.environment(self._context.settings, env)

    def _open_folder(self, root: Path, inner: Path) -> int:
        """Step by step, since the session may swap a folder for a link at any moment."""
        if inner.is_absolute() or ".." in inner.parts:
            raise Refusal(f"{code(str(inner))} leads outside the session's folders.")
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        folder = os.open(root, flags)
        for name in inner.parts:
            parent = folder
            try:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=parent)
                folder = os.open(name, flags, dir_fd=parent)
            except NotADirectoryError:
                raise Refusal(f"{code(name)} is a link or a file, not a folder.") from None
            finally:
                os.close(parent)
            self._hand_over(folder)
        return folder

    def _hand_over(self, handle: int) -> None:
        if self._user:
            os.fchown(handle, self._user, self._user)
