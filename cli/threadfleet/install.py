"""Fetching Node, Redis, acpx and the agents into the tools folder."""

import fcntl
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from threadfleet_core import tools
from threadfleet_core.errors import SetupError
from threadfleet_core.tools import Package, Program

Run = Callable[[Sequence[str | Path]], bool]
"""Runs one step of an install in its folder, and says whether it succeeded."""


def install(agents: Sequence[str]) -> None:
    """Fetch whichever of Node, acpx and the named agents are missing."""
    if unknown := [name for name in agents if name not in tools.AGENT_PACKAGES]:
        known = ", ".join(tools.AGENT_PACKAGES)
        raise SetupError(f"There is no agent {unknown[0]!r} to install. Choose from: {known}.")
    _ensure_program(tools.NODE, spec="nodejs 26.*", by_hand="`brew install node`, or nodejs.org")
    for package in [tools.ACPX, *(tools.AGENT_PACKAGES[name] for name in agents)]:
        _ensure_package(package)


def ensure_redis() -> Path:
    """The path of `redis-server`, fetched if need be. `redis-cli` is beside it."""
    by_hand = "`apt install redis-server` or `brew install redis`"
    return _ensure_program(tools.REDIS, spec="redis-server 8.*", by_hand=by_hand)


def _ensure_program(program: Program, *, spec: str, by_hand: str) -> Path:
    if found := program.find():
        return found
    wanted = f"{program.name} {program.oldest[0]}.{program.oldest[1]} or newer"
    if not importlib.util.find_spec("rattler"):
        raise SetupError(
            f"PATH has no {wanted}. Install it ({by_hand}), or let Threadfleet fetch it: "
            "run `pip install '.[local]'` in its source folder."
        )
    binary = program.folder / "bin" / program.name

    def fetch(run: Run) -> None:
        # The binary has the last word: rattler can crash on its way out, with the work done.
        run([sys.executable, "-m", "threadfleet.conda", spec, program.folder])
        if not program.works(binary):
            raise SetupError(
                f"Could not fetch {program.name} from conda-forge. Check the network and try "
                f"again, or put {wanted} on PATH ({by_hand})."
            )

    _fill(program.folder, f"{program.name} from conda-forge", fetch)
    return binary


def _ensure_package(package: Package) -> None:
    label = f"{package.name} {package.version}"

    def fetch(run: Run) -> None:
        # npm prunes the whole lock file to what this one package needs, and keeps its versions.
        manifest = {"private": True, "dependencies": {package.name: package.version}}
        (package.folder / "package.json").write_text(json.dumps(manifest))
        shutil.copyfile(tools.NPM_FILES / "package-lock.json", package.folder / "package-lock.json")
        npm = ["npm", "--loglevel=error", "--no-audit", "--no-fund", "--no-update-notifier"]
        # Only the package's own script runs (OpenCode's picks its binary), never a dependency's.
        own_folder = f"--prefix=node_modules/{package.name}"
        if not (
            run([*npm, "install", "--ignore-scripts", "--include=optional"])
            and run([*npm, "run", "--silent", "--if-present", own_folder, "postinstall"])
        ):
            raise SetupError(
                f"npm could not install {label}. Fix what it reports above (usually the network "
                "or a full disk), then try again."
            )

    _fill(package.folder, label, fetch)


def _fill(folder: Path, label: str, fetch: Callable[[Run], None]) -> None:
    """Have `fetch` fill an empty folder, unless that has been done, now or by another process."""
    if tools.is_complete(folder):
        return
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{folder.name}.lock").open("w") as lock:
            print(f"Installing {label} into {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if tools.is_complete(folder):
                return
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(lambda command: _run(command, folder, lock.fileno()))
            (folder / tools.COMPLETE).touch()
    except OSError as error:
        raise SetupError(
            f"Could not install {label}: {error}. Set THREADFLEET_TOOLS to a writable folder "
            "with room."
        ) from error


def _run(command: Sequence[str | Path], folder: Path, lock: int) -> bool:
    # The step inherits the lock: if we are killed, nobody starts over while it is still writing.
    environment = os.environ | {"PATH": tools.agent_path()}
    return subprocess.run(command, cwd=folder, env=environment, pass_fds=[lock]).returncode == 0
