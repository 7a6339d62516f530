"""What "Allow for this session" covers. Requests with the same grant are allowed together."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

import orjson

from threadfleet_core.events import PermissionRequest
from threadfleet_core.shell import unwrapped

# These change how long the agent waits for a command, and not what it does.
_HARMLESS_INPUT = ("timeout", "timeout_ms", "yield_time_ms", "run_in_background")
# Git, agents and most other tools keep their settings and hooks under names with a leading dot.
_CONFIGURATION = re.compile(
    r"[.~].*|opencode\.jsonc?|(agents|claude|gemini)(\.\w+)?\.md", re.IGNORECASE | re.DOTALL
)


class Grant(NamedTuple):
    id: str
    covers: str


EDITS = Grant("edits", "edits in the workspace")


def grant_for(request: PermissionRequest, workspace: Path) -> Grant | None:
    if request.kind == "execute" and request.command:
        exactly = orjson.dumps([unwrapped(request.command), other_input(request)])
        return Grant(hashlib.sha256(exactly).hexdigest()[:32], "this exact command")
    if request.kind == "edit" and request.paths and not request.command:
        return EDITS if _are_ordinary(request.paths, workspace) else None
    return None


def other_input(request: PermissionRequest) -> object:
    """Whatever else bears on a command, such as another folder. Empty if nothing does."""
    try:
        given = orjson.loads(request.detail)
        return {key: it for key, it in given.items() if key not in _HARMLESS_INPUT} or ""
    except (orjson.JSONDecodeError, AttributeError):
        return request.detail


def _are_ordinary(paths: tuple[str, ...], workspace: Path) -> bool:
    """Inside the workspace and not configuration, both as written and with links followed."""
    try:
        root = _real(workspace)
        # A checkout's `.claude` may be a link to a folder with an innocent name.
        settings = [_real(it) for it in root.iterdir() if _CONFIGURATION.fullmatch(it.name)]
        return not any(
            any(map(_CONFIGURATION.fullmatch, path.relative_to(root).parts))
            or any(map(path.is_relative_to, settings))
            for written in map(Path, paths)
            for path in (written, _real(written))
        )
    except (OSError, ValueError):  # unreadable, or outside
        return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it survives a loop of links
