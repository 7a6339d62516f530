"""Listing, reading and writing files in the session's folder, reported as tool calls."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .peer import Json
from .turn import Turn

MAX_FILE_BYTES = 100_000


class Refused(Exception):
    """A tool did nothing. The message says why, as a sentence for the person."""


def list_files(turn: Turn) -> list[str]:
    with _tool_call(turn, "search", "List files"):
        entries = sorted(turn.session.cwd.iterdir())
        return [entry.name + "/" * entry.is_dir() for entry in entries]


def read(turn: Turn, name: str) -> str:
    path = _inside(turn, name)
    with _tool_call(turn, "read", f"Read {name}", locations=[{"path": str(path)}]):
        if (text := _contents(path)) is None:
            raise Refused(f"There is no file `{name}`.")
        return text


def write(turn: Turn, name: str, text: str) -> None:
    session, path = turn.session, _inside(turn, name)
    mode, old = session.options["mode"], _contents(path)
    if mode == "plan":
        raise Refused(f"I am in read-only mode, so I left `{name}` alone.")
    diff = {"type": "diff", "path": str(path), "oldText": old, "newText": text}
    title = f"{'Write' if old is None else 'Edit'} {name}"
    with _tool_call(turn, "edit", title, locations=[{"path": str(path)}], content=[diff]) as call:
        if not (mode == "accept-edits" or session.may_always_write or turn.is_allowed(call)):
            raise Refused(f"That was denied, so I left `{name}` alone.")
        if _contents(path) != old:
            raise Refused(f"`{name}` changed while I was waiting, so I left it alone.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _inside(turn: Turn, name: str) -> Path:
    path = (turn.session.cwd / name).resolve()
    if not path.is_relative_to(turn.session.cwd):
        raise Refused(f"`{name}` is outside my folder.")
    return path


def _contents(path: Path) -> str | None:
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise Refused(f"`{path.name}` is not a small text file.")
    return path.read_bytes().decode()


@contextmanager
def _tool_call(turn: Turn, kind: str, title: str, **details: object) -> Iterator[Json]:
    turn.pause()
    call = {"toolCallId": os.urandom(8).hex(), "kind": kind, "title": title, **details}
    turn.update("tool_call", status="pending", **call)
    status = "failed"
    try:
        yield call
        status = "completed"
    finally:
        turn.update("tool_call_update", toolCallId=call["toolCallId"], status=status)
