"""A session's checkout. Its agent may have changed anything there, so git runs with its rights."""

import asyncio
import os
import re
from collections.abc import Iterable, Mapping
from typing import IO

from threadfleet_workers.cells import Cell
from threadfleet_workers.workspaces import spares
from threadfleet_workers.workspaces.branches import Branch
from threadfleet_workers.workspaces.mirror import Mirror, Tips
from threadfleet_workers.workspaces.programs import Trouble, configured, run

_NAME, _EMAIL = "Threadfleet", "threadfleet@noreply.invalid"
SCRATCH = ".git/scratch"
# A new owner is no reason to read every file again.
TRUSTING = ("-c", "core.checkStat=minimal", "-c", "core.trustCtime=false")
_CONFIG = (
    ("core.fsmonitor", "false"),
    ("core.quotePath", "false"),
    ("commit.gpgSign", "false"),
    ("color.ui", "false"),
    ("user.name", _NAME),
    ("user.email", _EMAIL),
)


class Checkout:
    def __init__(self, cell: Cell, mirror: Mirror, *, only_looks: bool = False) -> None:
        """If it `only_looks`, the objects that it makes lie apart, where no snapshot has them."""
        self._cell, self._mirror = cell, mirror
        apart = {
            "GIT_OBJECT_DIRECTORY": SCRATCH,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ".git/objects",
        }
        self._env = apart if only_looks else {}
        self._borrowed = cell.given / "objects"

    async def create(self, tips: Tips, branch: Branch, *, is_named: bool = True) -> None:
        """Replaces whatever is there, so it is only for a folder that no agent has had."""
        cell, staged = self._cell, self._cell.folder / "checkout"
        default = tips.refs["refs/default"]
        await spares.take(self._mirror, default, staged)
        if is_named and branch.start == default:  # Any other commit is checked out confined.
            await spares.move(staged, default)
        await self._mirror.lend(self._borrowed)
        git_dir = staged / ".git"
        (git_dir / "objects/info/alternates").write_text(f"{self._borrowed.absolute()}\n")
        refs = "".join(f"{tip} {name}\n" for name, tip in tips.as_remote(branch.fork_pull).items())
        (git_dir / "packed-refs").write_bytes(os.fsencode(refs))
        with (git_dir / "config").open("a") as config:
            config.write(f"[user]\n\tname = {_NAME}\n\temail = {_EMAIL}\n")
        is_at_commit = spares.commit_of(staged) == branch.start
        if is_named and is_at_commit:  # Naming the branch takes no look at the files.
            ref = git_dir / "refs/heads" / branch.name
            ref.parent.mkdir(parents=True, exist_ok=True)
            ref.write_text(f"{branch.start}\n")
            (git_dir / "HEAD").write_text(f"ref: refs/heads/{branch.name}\n")
        await spares.remove(cell.work)
        staged.rename(cell.work)
        await asyncio.to_thread(cell.adopt, cell.work)
        if is_named and not is_at_commit:
            await self.git(
                *TRUSTING, "checkout", "--quiet", "--force", "-B", branch.name, branch.start
            )

    async def refresh(self, tips: Tips, branch: Branch) -> None:
        """What `git fetch --prune` would do, except that the base is kept to compare with."""
        await self._mirror.lend(self._borrowed)
        wanted = tips.as_remote(branch.fork_pull)
        listing = await self.git("for-each-ref", "--format=%(refname) %(objectname)")
        known = dict(line.partition(" ")[::2] for line in listing.split("\n"))
        gone = known.keys() - wanted.keys() - {f"refs/remotes/origin/{branch.base}"}
        deletions = [f"delete {name}\n" for name in gone if name.startswith("refs/remotes/origin/")]
        updates = [f"update {name} {tip}\n" for name, tip in wanted.items() - known.items()]
        # Apart, since `fix` would stand in the way of a new `fix/typo`.
        for commands in filter(None, (deletions, updates)):
            feed = os.fsencode("".join(commands))
            await self.git("update-ref", "--no-deref", "--stdin", feed=feed)

    async def resolve(self, revision: str) -> str:
        return object_id(await self.git("rev-parse", "--verify", revision))

    async def log(self, tip: str, *, without: Iterable[str]) -> list[str]:
        """A line for each commit, the newest first."""
        lines = await self.git("log", "--format=%h %an: %s", tip, "--not", *without, "--")
        return lines.split("\n") if lines else []

    async def pack(self, commit: str, tips: Tips, into: IO[bytes]) -> None:
        """All that the repository lacks of that commit."""
        known = "".join(f"^{tip}\n" for tip in set(tips.as_remote(None).values()))
        feed = f"{commit}\n{known}".encode()
        await self.run("git", "pack-objects", "--quiet", "--revs", "--stdout", feed=feed, into=into)

    async def git(self, *arguments: str, feed: bytes = b"") -> str:
        return (await self.run("git", *arguments, feed=feed)).decode(errors="replace").rstrip("\n")

    async def shell(self, script: str, *arguments: str) -> bytes:
        return await self.run("/bin/sh", "-ec", script, "sh", *arguments)

    async def run(
        self, *argv: str, feed: bytes | IO[bytes] = b"", into: IO[bytes] | None = None
    ) -> bytes:
        return await run_in(self._cell, *argv, feed=feed, into=into, env=self._env)


async def run_in(
    cell: Cell,
    *argv: str,
    feed: bytes | IO[bytes] = b"",
    into: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
) -> bytes:
    # Named outright: without its .git, git would look for a repository further up.
    ours = configured(_CONFIG) | {"GIT_DIR": str(cell.work / ".git"), **(env or {})}
    return await run(
        cell.command(argv), cell.environment() | ours, cwd=cell.work, feed=feed, into=into
    )


def object_id(output: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}", output.strip()):
        raise Trouble("The checkout is damaged.", output[:200])
    return output.strip()
