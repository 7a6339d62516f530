"""A checkout made ahead of need, so that a new session waits for a rename and not for its files."""

import asyncio
import os
import shutil
from pathlib import Path

from threadfleet_core.tasks import Tasks
from threadfleet_workers.workspaces.mirror import Mirror, locked
from threadfleet_workers.workspaces.programs import configured, run

restocking = Tasks()


async def take(mirror: Mirror, commit: str, place: Path) -> None:
    """Put at `place` a checkout that no session has touched: of `commit`, or of an earlier one."""
    await remove(place)
    try:
        (mirror.folder / "spare").rename(place)
    except FileNotFoundError:
        await _check_out(mirror, commit, place)


def restock(mirror: Mirror, commit: str) -> None:
    restocking.start(_restock(mirror, commit))


async def remove(tree: Path) -> None:
    if tree.exists():
        await asyncio.to_thread(shutil.rmtree, tree)


async def _restock(mirror: Mirror, commit: str) -> None:
    spare, unfinished = mirror.folder / "spare", mirror.folder / "spare.unfinished"
    async with locked(mirror.folder / "spare.lock"):
        if not spare.exists():
            await remove(unfinished)
            await _check_out(mirror, commit, unfinished)
            unfinished.rename(spare)


async def _check_out(mirror: Mirror, commit: str, place: Path) -> None:
    env = {"PATH": os.pathsep.join(os.get_exec_path()), "GIT_CONFIG_NOSYSTEM": "1"}
    env |= configured([("checkout.workers", "0")])  # one for each core
    await run(("git", "init", "--quiet", "--template=", str(place)), env)
    (place / ".git/objects/info/alternates").write_text(f"{mirror.objects.absolute()}\n")
    await run(("git", "checkout", "--quiet", "--detach", commit), env, cwd=place)
