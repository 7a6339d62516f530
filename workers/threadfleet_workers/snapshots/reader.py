"""Turns files into entries, reading only what has changed."""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable

from threadfleet_core.markdown import code, shorten
from threadfleet_workers.snapshots.folders import Folder, Found, unless_gone
from threadfleet_workers.snapshots.manifest import PIECE, Blobs, Entry, Files, name_of, pack
from threadfleet_workers.workspaces.programs import Trouble

# A file that changed this recently could change again without its times moving.
_CLOCK_STEP_NS = 20_000_000
# So that countless empty files count as large too.
ENTRY_BYTES = 200


def weight(found: Found) -> Counter[str]:
    """Bytes, by the name at the top of each path."""
    weights: Counter[str] = Counter()
    for path, info in found.items():
        size = info.st_size if info and stat.S_ISREG(info.st_mode) else 0
        weights[path.partition("/")[0]] += size + ENTRY_BYTES
    return weights


def check_size(found: Found, most: int) -> None:
    if (weights := weight(found)).total() > most:
        [(largest, size)] = weights.most_common(1)
        shown = code(shorten(os.fsencode(largest).decode(errors="replace"), 100))
        raise Trouble(
            f"It is over `snapshots.max_bytes` ({most / 1e6:g} MB), and {shown} alone has at least "
            f"{size / 1e6:.1f} MB. Remove what is not needed, or list it in `.gitignore`."
        )


class Reader:
    def __init__(self, folder: Folder, blank: Callable[[bytes], bytes]) -> None:
        self.folder, self._blank = folder, blank
        self._seen: dict[str, tuple[tuple[int, int, int, int, int], Entry]] = {}

    def read(self, found: Found, before: Files, into: Blobs, *, trust_logs: bool = False) -> Files:
        """With `trust_logs`, a .jsonl file whose last piece is in place was only added to."""
        files, seen, settled = {}, {}, time.time_ns() - _CLOCK_STEP_NS
        for path, info in found.items():
            if not info:
                files[path] = Entry("absent")
                continue
            signs = (info.st_ino, info.st_size, info.st_mode, info.st_mtime_ns, info.st_ctime_ns)
            old, is_log = before.get(path), trust_logs and path.endswith(".jsonl")
            with unless_gone():
                if old and self._seen.get(path) == (signs, old):
                    files[path] = old
                elif stat.S_ISDIR(info.st_mode):
                    files[path] = Entry("folder", info.st_mode & 0o777)
                elif stat.S_ISLNK(info.st_mode):
                    files[path] = Entry("link", 0, (pack(self.folder.read_link(path), into),))
                elif stat.S_ISREG(info.st_mode):
                    files[path] = self._file(path, info, old, into, is_log)
            if path in files and info.st_ctime_ns < settled:
                seen[path] = signs, files[path]
        self._seen = seen
        return before if files == before else files

    def forget(self) -> None:
        self._seen = {}

    def _file(
        self, path: str, info: os.stat_result, old: Entry | None, into: Blobs, is_log: bool
    ) -> Entry:
        known = old.pieces if old and old.kind == "file" else ()
        pieces = list(known[:-1]) if is_log else []
        start = sum(size for _, size in pieces)
        while start % PIECE and start // PIECE < info.st_size // PIECE:
            start -= pieces.pop()[1]
        with self.folder.open(path) as file:
            file.seek(start)
            content = self._blank(file.read(max(0, info.st_size - start)))
        at = 0
        for name, size in known[len(pieces) :]:
            if name_of(content[at : at + size]) != name:
                if start:
                    return self._file(path, info, old, into, is_log=False)
                break
            pieces.append((name, size))
            at += size
        # Additions that have filled a piece become one, or a log would gain one for every turn.
        while (start + at) % PIECE and (start + at) // PIECE < (start + len(content)) // PIECE:
            at -= pieces.pop()[1]
        # Cut at fixed places, so that a database's untouched pages keep their names.
        names = {name for name, _ in known}
        while piece := content[at : at + PIECE - (start + at) % PIECE]:
            name = name_of(piece)
            pieces.append((name, len(piece)) if name in names else pack(piece, into))
            at += len(piece)
        return Entry("file", info.st_mode & 0o777, tuple(pieces))
