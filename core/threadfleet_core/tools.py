"""Where Node, Redis, acpx and the agents are on this machine. Nothing here installs them."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from threadfleet_core.settings.variables import variable

# The pinned versions. They live inside the package so that a wheel carries them.
NPM_FILES = Path(__file__).with_name("npm")
# Written last, so that a folder left by an interrupted install is never used.
COMPLETE = ".complete"


def tools_dir() -> Path:
    if chosen := variable("THREADFLEET_TOOLS"):
        return Path(chosen).expanduser().absolute()
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache, "threadfleet", "tools")


def is_complete(folder: Path) -> bool:
    return (folder / COMPLETE).exists()


@dataclass(frozen=True)
class Program:
    """A program that is taken from PATH if it is new enough there, else from the tools folder."""

    name: str
    oldest: tuple[int, int]
    companion: str
    """A second program that must be in the same folder."""

    @property
    def folder(self) -> Path:
        return tools_dir() / self.name

    def find(self) -> Path | None:
        on_path = shutil.which(self.name)
        if on_path and self.works(Path(on_path)):
            return Path(on_path).absolute()
        return self.folder / "bin" / self.name if is_complete(self.folder) else None

    def works(self, path: Path) -> bool:
        return path.with_name(self.companion).exists() and _version(path) >= self.oldest


@dataclass(frozen=True)
class Package:
    """An npm package at the version in package.json, with a folder of its own."""

    name: str

    @property
    def version(self) -> str:
        return _pins()[self.name]

    @property
    def folder(self) -> Path:
        return tools_dir() / f"{self.name.rpartition('/')[2]}-{self.version}"


NODE = Program("node", oldest=(22, 13), companion="npm")
REDIS = Program("redis-server", oldest=(7, 0), companion="redis-cli")
ACPX = Package("acpx")
AGENT_PACKAGES = {
    "claude": Package("@agentclientprotocol/claude-agent-acp"),
    "codex": Package("@agentclientprotocol/codex-acp"),
    "gemini": Package("@google/gemini-cli"),
    "opencode": Package("opencode-ai"),
}


def find_node() -> Path | None:
    return NODE.find()


def find_redis_server() -> Path | None:
    return REDIS.find()


def acpx_root() -> Path | None:
    """The folder whose `node_modules` holds the pinned acpx."""
    return ACPX.folder if is_complete(ACPX.folder) else None


def agent_path() -> str:
    """The PATH for agents: our Node and the pinned agents, ahead of this process's own."""
    installed = [each.folder for each in AGENT_PACKAGES.values() if is_complete(each.folder)]
    folders = [folder / "node_modules" / ".bin" for folder in installed]
    # A Node from PATH stays in its place: /usr/bin in front would hide much else.
    if (node := find_node()) and node.is_relative_to(NODE.folder):
        folders.insert(0, node.parent)
    return os.pathsep.join([*map(str, folders), *os.get_exec_path()])


@cache
def _pins() -> dict[str, str]:
    return dict(json.loads((NPM_FILES / "package.json").read_bytes())["devDependencies"])


@cache
def _version(program: Path) -> tuple[int, ...]:
    """Major and minor, or nothing for a program that does not run."""
    try:
        output = subprocess.run([program, "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    match = re.search(rb"(\d+)\.(\d+)", output)
    return tuple(map(int, match.groups())) if match else ()
