"""Finding and ending agents' processes, wherever in the process tree they have gone.

Each agent's environment carries a mark, which all that it starts inherits. As a script, this ends
those of the worker named on the command line.
"""

import ctypes
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

MARK = "THREADFLEET_MARK"
NOBODY = 65534
"""The user and group of confined sessions, when the worker is root."""
# A process this old has got its mark, if any, and no pid comes round again in so short a time.
_SETTLING = 2


class Mark(NamedTuple):
    worker: str
    session: str
    fence: int

    def __str__(self) -> str:
        return ":".join(map(str, self))


def _environment(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except psutil.AccessDenied:
        if sys.platform != "linux" or os.geteuid() or process.uids().real != NOBODY:
            raise
    # A container's root lacks CAP_SYS_PTRACE, so this thread alone looks as the process's owner.
    libc = ctypes.CDLL(None)
    gid, uid = libc.setfsgid(NOBODY), libc.setfsuid(NOBODY)
    try:
        return process.environ()
    finally:
        libc.setfsuid(uid)
        libc.setfsgid(gid)


class _Entry(NamedTuple):
    process: psutil.Process
    parent: int
    mark: Mark | None
    good_until: float


def _look_at(pid: int) -> _Entry:
    process, mark = psutil.Process(pid), None
    with suppress(psutil.Error, ValueError):
        worker, session, fence = _environment(process).get(MARK, "").split(":")
        mark = Mark(worker, session, int(fence))
    is_settled = process.create_time() < time.time() - _SETTLING
    return _Entry(process, process.ppid(), mark, time.monotonic() + _SETTLING * is_settled)


class _Census:
    """The machine's processes, as listed at some moment after the caller asked.

    Threads that ask together share one reading, as when a stopping worker ends all its agents.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._begun_at = -math.inf
        self._entries: dict[int, _Entry] = {}

    def find(self, matches: Callable[[Mark], bool]) -> set[psutil.Process]:
        """With their descendants, since a child may have been given an empty environment."""
        asked_at = time.monotonic()
        with self._lock:
            if self._begun_at <= asked_at:
                self._read()
            entries = self._entries.values()
        found = [it.process for it in entries if it.mark and matches(it.mark)]
        children: dict[int, list[psutil.Process]] = {}
        for entry in entries:
            children.setdefault(entry.parent, []).append(entry.process)
        for process in found:  # grows as it goes
            found.extend(children.pop(process.pid, ()))
        return set(found)

    def _read(self) -> None:
        self._begun_at = now = time.monotonic()
        known = {pid: it for pid, it in self._entries.items() if it.good_until > now}
        self._entries = {}
        for pid in psutil.pids():
            with suppress(psutil.Error):
                self._entries[pid] = known.get(pid) or _look_at(pid)


find_marked = _Census().find


def kill_marked(matches: Callable[[Mark], bool], also: Iterable[psutil.Process] = ()) -> None:
    killed: set[psutil.Process] = set()
    # Again until none is new: one may have forked between our look and its death.
    while fresh := find_marked(matches).union(also) - killed:
        for process in fresh:
            with suppress(psutil.Error):
                process.kill()
        killed |= fresh


if __name__ == "__main__":
    kill_marked(lambda mark: mark.worker == sys.argv[1])
