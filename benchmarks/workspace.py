"""Time to a ready workspace, beside `git clone`. Usage: python -m benchmarks.workspace [ROUNDS]

The repository is on this disk and is cloned through git's protocol, so no network is timed.
"""

import asyncio
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.support.repos import Repo, git
from tests.workspaces.site import Site
from threadfleet_workers.workspaces import spares

SIZES = (50, 50_000)


async def measure(folder, size, rounds):
    files = {f"src/{n // 100}/{n}.txt": f"line of file {n}\n" * 50 for n in range(size)}
    repo = Repo(folder / "host", files)
    url = repo.path.as_uri()
    site = Site(folder / "home", {"repo": url})
    times = defaultdict(list)

    async def timed(name, work):
        began = time.perf_counter()
        result = await work
        times[name].append(time.perf_counter() - began)
        await spares.restocking.finish(600)
        return result

    await timed("first session on a worker", site.open())
    for number in range(rounds):
        await timed("git clone", asyncio.to_thread(git, folder, "clone", url, f"clone{number}"))
        thread = await timed("warm mirror", site.open())
        await timed("first count of changes", thread.workspace.changes())
        await timed("later count of changes", thread.workspace.changes())
        await timed("already there", site.open(thread.id))
        repo.commit({"src/0/0.txt": f"round {number}\n"})
        await timed("warm mirror, one new commit", site.open())
    [spare] = site.home.glob("mirrors/*/spare")
    shutil.move(spare, folder / "unused")
    await timed("warm mirror, no spare", site.open())
    return {name: statistics.median(values) for name, values in times.items()}


async def main(rounds):
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # Sessions may run as another user.
            medians = await measure(Path(folder), size, rounds)
            print(f"{size:,} files, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
            for name, seconds in medians.items():
                print(f"  {name:30}{seconds * 1000:8.0f} ms{seconds / medians['git clone']:8.2f}x")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 3))
