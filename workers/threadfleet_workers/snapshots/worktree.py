"""Which files make up a workspace, and how they are put back.

Of a checkout these are the files that differ from its last commit, and its own .git, which holds
only what the session added: the rest is borrowed from the mirror.
"""

import asyncio
import os
import re
import stat
from collections.abc import Awaitable, Callable, Collection

from threadfleet_workers.snapshots.folders import Folder, Found
from threadfleet_workers.snapshots.manifest import Blobs, Entry, Files, content_of
from threadfleet_workers.snapshots.reader import ENTRY_BYTES
from threadfleet_workers.workspaces.checkout import SCRATCH, TRUSTING

Run = Callable[..., Awaitable[bytes]]
"""Runs a program in the workspace. Takes its arguments, and `feed`."""

INDEX = ".git/index"
"""Its entry holds only how the index differs from HEAD, as `update-index --index-info` reads it."""
_LOCAL = {INDEX, SCRATCH, ".git/objects/info", ".git/FETCH_HEAD"}
_IN_PASSING = re.compile(r"(.*/)?\.git/(.*\.lock|index\.\d+|objects/.*tmp_.*)")
_REBUILT = ("node_modules", ".venv", "__pycache__")
_NO_OBJECT = b"0" * 40

_LIST_IGNORED = """
cd "./$1"
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
if ! git rev-parse --git-dir >/dev/null 2>&1; then
  GIT_DIR=$(mktemp -d)
  trap 'rm -rf "$GIT_DIR"' EXIT
  git init --quiet --template=
fi
git ls-files -z --others --ignored --exclude-standard --directory
"""
_RESET = """
git "$@" read-tree --reset -u "$(git rev-parse --quiet --verify HEAD || git mktree </dev/null)"
"""


class Worktree:
    def __init__(self, folder: Folder, run: Run, *, is_checkout: bool) -> None:
        self._folder, self._run, self.is_checkout = folder, run, is_checkout

    async def find(self, most: int, *, is_fresh: bool = False) -> tuple[Found, bytes]:
        """Returns what to save, and the content for INDEX. It gives up beyond `most` bytes."""
        found: Found = {}
        staged, roots = b"", [""]
        if self.is_checkout:
            status = await self._run(
                *("git", "--no-optional-locks", *(TRUSTING if is_fresh else ()), "status", "-z"),
                *("--porcelain=v2", "--untracked-files=all", "--no-renames"),
            )
            paths, roots, staged = _parse_status(status)
            found = await asyncio.to_thread(lambda: {it: self._folder.look(it) for it in paths})
            roots.append(".git")
        ignored, asked = set(_LOCAL if self.is_checkout else ()), set[str]()
        while roots := await asyncio.to_thread(self._walk, roots, found, ignored, asked, most):
            for root in roots:
                listing = await self._run("/bin/sh", "-ec", _LIST_IGNORED, "sh", root)
                names = os.fsdecode(listing).split("\0")
                ignored |= {f"{root}/{name}".strip("/") for name in names if name}
            asked |= set(roots)
        return found, staged

    def to_write(self, files: Files, now: Files) -> dict[str, Entry]:
        """A checkout is reset first, so all of its edits are made again."""
        return {
            path: entry
            for path, entry in files.items()
            if entry != now.get(path) or (self.is_checkout and (path == INDEX or not is_gits(path)))
        }

    async def put_back(self, files: Files, blobs: Blobs, *, now: Files) -> None:
        """`now` is what `find` would save as things are. Ignored files stay."""
        folder, changed = self._folder, self.to_write(files, now)
        if not self.is_checkout:
            await asyncio.to_thread(folder.remove, list(now.keys() - files.keys()), prune=False)
            await asyncio.to_thread(folder.write, changed, blobs)
            return
        index = changed.pop(INDEX)
        git = {path: it for path, it in changed.items() if is_gits(path)}
        edits = {path: it for path, it in changed.items() if not is_gits(path)}
        gone = [path for path in now if is_gits(path) and path not in files]
        await asyncio.to_thread(folder.remove, gone, prune=False)
        await asyncio.to_thread(folder.remove, [path for path in now if not is_gits(path)])
        await asyncio.to_thread(folder.write, git, blobs)
        await self._run("/bin/sh", "-ec", _RESET, "sh", *TRUSTING)
        await asyncio.to_thread(folder.write, edits, blobs)
        if staged := content_of(index, blobs):
            await self._run("git", "update-index", "-z", "--index-info", feed=staged)

    def _walk(
        self, roots: list[str], found: Found, ignored: set[str], asked: Collection[str], most: int
    ) -> list[str]:
        """Returns the folders that cannot be read until git has said what it ignores there."""
        waiting, unclear = list(roots), []
        while waiting and len(found) * ENTRY_BYTES <= most:
            folder = waiting.pop()
            children = self._folder.children(folder)
            names = {path.rpartition("/")[2] for path in children}
            is_covered = any(f"{folder}/".startswith(f"{it}/".lstrip("/")) for it in asked)
            has_rules = ".git" in names or (".gitignore" in names and not is_covered)
            if has_rules and folder not in asked:
                unclear.append(folder)
                continue
            for path, info in children.items():
                is_folder = stat.S_ISDIR(info.st_mode)
                is_rebuilt = is_folder and path.rpartition("/")[2] in _REBUILT
                if not (path in ignored or is_rebuilt or _IN_PASSING.fullmatch(path)):
                    found[path] = info
                    waiting += [path] * is_folder
        return unclear


def is_gits(path: str) -> bool:
    return path.startswith(".git/")


def _parse_status(status: bytes) -> tuple[list[str], list[str], bytes]:
    """The paths that differ from HEAD, those of them that are repositories, and what is staged."""
    paths, repositories, staged = [], [], []
    for line in status.split(b"\0"):
        if not (count := {b"?": 1, b"1": 8, b"u": 10}.get(line[:1])):
            continue
        *fields, path = line.split(b" ", count)
        paths.append(os.fsdecode(path.rstrip(b"/")))
        if path.endswith(b"/") or (count > 1 and fields[2].startswith(b"S")):
            repositories.append(paths[-1])
        if fields[0] == b"1" and not fields[1].startswith(b"."):
            staged.append(b"%s %s 0\t%s\0" % (fields[4], fields[7], path))
        elif fields[0] == b"u":
            staged.append(b"0 %s 0\t%s\0" % (_NO_OBJECT, path))
            staged += [
                b"%s %s %d\t%s\0" % (fields[2 + stage], fields[6 + stage], stage, path)
                for stage in (1, 2, 3)
                if fields[6 + stage] != _NO_OBJECT
            ]
    # Removals first, since a folder may have taken a file's name.
    return paths, repositories, b"".join(sorted(staged, key=lambda it: not it.startswith(b"0")))
