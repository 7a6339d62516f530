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
    else:
        # git distrusts files that are as new as the index, and would read them all again.
        (place / ".git/index").touch()


async def move(place: Path, commit: str) -> None:
    """With the worker's rights, so only for what `take` gave and no session has had."""
    if commit_of(place) != commit:
        await _git("checkout", "--quiet", "--force", "--detach", commit, cwd=place)


def commit_of(place: Path) -> str:
    return (place / ".git/HEAD").read_text().strip()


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
    await _git("init", "--quiet", "--template=", str(place))
    (place / ".git/objects/info/alternates").write_text(f"{mirror.objects.absolute()}\n")
    await move(place, commit)


async def _git(*arguments: str, cwd: Path | None = None) -> None:
    env = {"PATH": os.pathsep.join(os.get_exec_path()), "GIT_CONFIG_NOSYSTEM": "1"}
    env |= configured([("checkout.workers", "0")])  # one for each core
    await run(("git", *arguments), env, cwd=cwd)
