"""Reading and writing in a folder that an agent controls. No step ever follows a link."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from threadfleet_workers.snapshots.manifest import DAMAGED, Blobs, Entry, Files, content_of
from threadfleet_workers.workspaces.programs import Trouble

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)

Found = dict[str, os.stat_result | None]


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_THERE:
            raise


class Folder:
    """Paths are relative, and "" is the folder itself. Every method blocks on the disk."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def look(self, path: str) -> os.stat_result | None:
        with unless_gone(), self._parent(path) as (parent, name):
            return os.lstat(name, dir_fd=parent)
        return None

    def children(self, path: str) -> dict[str, os.stat_result]:
        found = {}
        with unless_gone(), self._enter(_steps(path) if path else []) as folder:
            for name in os.listdir(folder):  # noqa: PTH208
                with unless_gone():
                    found[f"{path}/{name}" if path else name] = os.lstat(name, dir_fd=folder)
        return found

    def read_link(self, path: str) -> bytes:
        with self._parent(path) as (parent, name):
            return os.readlink(os.fsencode(name), dir_fd=parent)

    def open(self, path: str) -> BinaryIO:
        with self._parent(path) as (parent, name):
            handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            os.close(handle)
            raise FileNotFoundError(errno.ENOENT, "No longer a file", path)
        return os.fdopen(handle, "rb")

    def write(self, files: Files, blobs: Blobs) -> None:
        self.remove([path for path, entry in files.items() if entry.kind == "absent"])
        for path, entry in sorted(files.items()):
            if entry.kind != "absent":
                self._write(path, entry, content_of(entry, blobs))

    def remove(self, paths: list[str], *, prune: bool = True) -> None:
        """A folder that still holds something stays. `prune` also takes parents left empty."""
        for path in sorted(paths, reverse=True):
            with unless_gone(), self._parent(path) as (parent, name):
                if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                    os.unlink(name, dir_fd=parent)
                    path = path.rpartition("/")[0] if prune else ""
            with suppress(OSError):
                while path:
                    with self._parent(path) as (parent, name):
                        os.rmdir(name, dir_fd=parent)
                    path = path.rpartition("/")[0] if prune else ""

    def _write(self, path: str, entry: Entry, content: bytes) -> None:
        *above, name = _steps(path)
        if entry.kind == "folder":
            with self._enter([*above, name], create=True) as folder:
                os.fchmod(folder, entry.mode & 0o777 | 0o700)
            return
        with self._enter(above, create=True) as parent:
            with suppress(FileNotFoundError):
                if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                    shutil.rmtree(name, dir_fd=parent)
                else:
                    os.unlink(name, dir_fd=parent)
            if entry.kind == "link":
                os.symlink(content, name, dir_fd=parent)
                return
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(name, flags, 0o600, dir_fd=parent), "wb") as file:
                file.write(content)
                os.fchmod(file.fileno(), entry.mode & 0o777)
                _hand_over(file.fileno(), parent)

    @contextmanager
    def _parent(self, path: str) -> Iterator[tuple[int, str]]:
        *above, name = _steps(path)
        with self._enter(above) as parent:
            yield parent, name

    @contextmanager
    def _enter(self, steps: list[str], *, create: bool = False) -> Iterator[int]:
        folder = os.open(self._root, _FOLDER)
        try:
            for name in steps:
                inner = _make(name, folder) if create else os.open(name, _FOLDER, dir_fd=folder)
                os.close(folder)
                folder = inner
            yield folder
        finally:
            os.close(folder)


def _steps(path: str) -> list[str]:
    steps = path.split("/")
    if not {"", ".", ".."}.isdisjoint(steps):
        raise Trouble(DAMAGED, f"the path {path!r} leads outside")
    return steps


def _make(name: str, parent: int) -> int:
    with unless_gone():
        return os.open(name, _FOLDER, dir_fd=parent)
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=parent)
    os.mkdir(name, dir_fd=parent)
    folder = os.open(name, _FOLDER, dir_fd=parent)
    _hand_over(folder, parent)
    return folder


def _hand_over(handle: int, parent: int) -> None:
    if os.geteuid() == 0:
        owner = os.fstat(parent)
        os.fchown(handle, owner.st_uid, owner.st_gid)
