"""Finding and ending agents' processes, wherever in the process tree they have gone.

Each agent's environment carries a mark, which all that it starts inherits. As a script, this ends
those of the worker named on the command line.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

MARK = "THREADFLEET_MARK"


class Mark(NamedTuple):
    worker: str
    session: str
    fence: int

    def __str__(self) -> str:
        return ":".join(map(str, self))


def find_marked(matches: Callable[[Mark], bool]) -> set[psutil.Process]:
    """With their descendants, since a child may have been given an empty environment."""
    children: dict[int, list[psutil.Process]] = {}
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            worker, session, fence = process.environ().get(MARK, "").split(":")
            if matches(Mark(worker, session, int(fence))):
                found.append(process)
    for process in found:  # grows as it goes
        found.extend(children.pop(process.pid, ()))
    return set(found)


def kill_marked(
    matches: Callable[[Mark], bool], also: frozenset[psutil.Process] = frozenset()
) -> None:
    killed: set[psutil.Process] = set()
    # Again until none is new: one may have forked between our look and its death.
    while fresh := (find_marked(matches) | also) - killed:
        for process in fresh:
            with suppress(psutil.Error):
                process.kill()
        killed |= fresh


if __name__ == "__main__":
    kill_marked(lambda mark: mark.worker == sys.argv[1])
