"""Time to a ready workspace, beside `git clone`. Usage: python -m benchmarks.workspace [FILES...]

Both reach a repository on this disk through git's protocol, so no network is timed. Each round has
a clone and every other row, so that they share the machine's mood. The clone alone is neither
confined nor handed to another user. Restocking the spare, which nobody waits for, has its own row.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

from benchmarks.rig import run, table
from tests.support.repos import Repo, git
from tests.workspaces.site import Site
from threadfleet_workers.workspaces import spares

CLONE = "`git clone`"
LARGE = 5000  # files


def clocks():
    usages = map(getrusage, (RUSAGE_SELF, RUSAGE_CHILDREN))
    return time.perf_counter(), sum(it.ru_utime + it.ru_stime for it in usages)


class Trial:
    def __init__(self, folder, size):
        files = {f"src/{n // 100}/{n}.txt": f"line of file {n}\n" * 50 for n in range(size)}
        self.folder, self.size, self.repo = folder, size, Repo(folder / "host", files)
        self.url = self.repo.path.as_uri()
        self.site = Site(folder / "home", {"repo": self.url})
        self.readings = defaultdict(list)

    async def timed(self, name, work):
        before = clocks()
        result = await work
        self.readings[name].append([now - then for now, then in zip(clocks(), before, strict=True)])
        return result

    async def open(self, name, **which):
        thread = self.site.thread(**which)  # A worker has read its settings before.
        await self.timed(name, thread.prepare())
        if "session" not in which:
            await self.timed("Restocking, afterwards", spares.restocking.finish(600))
        return thread

    async def play(self, number):
        scratch = self.folder / f"round{number}"
        clone = asyncio.to_thread(git, self.folder, "clone", "--quiet", self.url, scratch / "clone")
        await self.timed(CLONE, clone)
        thread = await self.open("From a warm mirror")

        self.repo.commit({"src/0/0.txt": f"round {number}\n"})
        later = await self.open("The same after a new commit")
        assert (later.cell.work / "src/0/0.txt").read_text() == f"round {number}\n"
        [spare] = self.site.home.glob("mirrors/*/spare")
        spare.rename(scratch / "spare")
        await self.open("The same with no spare checkout")
        await self.open("With no mirror", home=scratch / "home")
        await self.open("Already there", session=thread.id)

        count = thread.workspace.changes
        await self.timed("Counting changes, the first time", count())
        await thread.sh("echo more >>src/0/1.txt")
        assert (await self.timed("Counting changes, after an edit", count())).added == 1
        assert not await self.timed("Counting changes, with no new ones", count())

    def rows(self):
        medians = {
            name: [statistics.median(column) * 1000 for column in zip(*readings, strict=True)]
            for name, readings in self.readings.items()
        }
        clone_wall, clone_cpu = medians[CLONE]
        return [
            {
                f"{self.size:,} files": name,
                "ms": f"{wall:.1f}",
                "Of a clone": f"{wall / clone_wall:.2f}x",
                "CPU ms": f"{cpu:.1f}",
                "Of a clone's": f"{cpu / clone_cpu:.2f}x",
            }
            for name, (wall, cpu) in medians.items()
        ]


async def main():
    for size in [int(size) for size in sys.argv[1:]] or (50, 50_000):
        with tempfile.TemporaryDirectory() as name:
            Path(name).chmod(0o755)  # Sessions may run as another user.
            trial, rounds = Trial(Path(name), size), 3 if size >= LARGE else 21
            await trial.site.open()
            await spares.restocking.finish(600)
            for number in range(rounds):
                await trial.play(number)
            table(f"Workspaces, medians of {rounds} rounds", trial.rows())


if __name__ == "__main__":
    run(main)
