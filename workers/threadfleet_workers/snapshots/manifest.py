"""What a snapshot is: tables of files, made of compressed blobs that are named by their hash."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from threadfleet_workers.workspaces.programs import Trouble

PIECE = 64 << 10
DAMAGED = "The session's snapshot is damaged or incomplete."

Piece = tuple[str, int]  # a blob's name, and its size when unpacked
Blobs = dict[str, bytes]


class Entry(NamedTuple):
    # "absent": a tracked file was deleted. "unlisted", in an undo step: it had no entry.
    kind: Literal["file", "link", "folder", "absent", "unlisted"]
    mode: int = 0
    pieces: tuple[Piece, ...] = ()

    @property
    def size(self) -> int:
        return sum(size for _, size in self.pieces)


Files = Mapping[str, Entry]


class Manifest(NamedTuple):
    """No table is ever changed in place, so one that is the same object has not changed."""

    home: Files = {}
    work: Files = {}
    undo: Files = {}  # by "STEP/PATH": what `work` had before that step
    notes: Files = {}  # the worker's own records

    def blob_names(self) -> set[str]:
        return {name for files in self for name in blob_names(files.values())}

    def changes_since(self, earlier: "Manifest") -> bytes:
        """Empty if there are none. A file that has grown lists only its new pieces."""
        tables = zip(earlier, self, strict=True)
        changes = [{} if old is new else _changes(old, new) for old, new in tables]
        return json.dumps(changes, separators=(",", ":")).encode() if any(changes) else b""

    @classmethod
    def replay(cls, log: Iterable[bytes]) -> "Manifest":
        tables: list[dict[str, Entry]] = [{} for _ in cls._fields]
        for changes in log:
            for files, changed in zip(tables, json.loads(changes), strict=True):
                for path, change in changed.items():
                    old = files.pop(path, Entry("absent"))
                    if change:
                        kind, mode, kept, added = change
                        files[path] = Entry(kind, mode, (*old.pieces[:kept], *map(tuple, added)))
        return cls(*tables)


def _changes(old: Files, new: Files) -> dict[str, object]:
    changes: dict[str, object] = dict.fromkeys(old.keys() - new.keys())
    for path, entry in new.items():
        if entry != (before := old.get(path)):
            alike = map(eq, before.pieces if before else (), entry.pieces)
            kept = sum(takewhile(bool, alike))
            changes[path] = (entry.kind, entry.mode, kept, entry.pieces[kept:])
    return changes


def blob_names(entries: Iterable[Entry]) -> set[str]:
    return {name for entry in entries for name, _ in entry.pieces}


def name_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def pack(content: bytes, into: Blobs) -> Piece:
    name = name_of(content)
    if name not in into:
        into[name] = zlib.compress(content)
    return name, len(content)


def file_of(content: bytes, into: Blobs) -> Entry:
    return Entry("file", 0o600, (pack(content, into),) if content else ())


def unpack(name: str, blobs: Blobs) -> bytes:
    try:
        content = zlib.decompress(blobs[name])
    except (KeyError, zlib.error) as error:
        raise Trouble(DAMAGED, f"blob {name}: {error!r}") from None
    if name_of(content) != name:
        raise Trouble(DAMAGED, f"blob {name} has another hash")
    return content


def content_of(entry: Entry, blobs: Blobs) -> bytes:
    return b"".join(unpack(name, blobs) for name, _ in entry.pieces)
