"""Keeps a session's programs to their own folders, with Landlock. See docs/security.md."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from threadfleet_core import tools
from threadfleet_core.errors import SetupError
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_workers.confinement import entry, grants
from threadfleet_workers.processes import NOBODY

_WAY_OUT = 'To run agents with all of the worker\'s rights, set sandbox = "off".'
# Imported, so that its compiled form is used. -I keeps the workspace and PYTHON* out of it.
_START = "import sys; sys.path.append(sys.argv[1]); import entry; entry.main(sys.argv[2:])"
_ENTRY = (sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parent))


def session_user(settings: Settings) -> int | None:
    """The uid and gid that sessions run with, when it is not the worker's."""
    return NOBODY if settings.sandbox == "on" and os.geteuid() == 0 else None


def check(settings: Settings) -> None:
    """Raises a SetupError if sessions are to be confined and cannot be."""
    if settings.sandbox == "off":
        log.warning("agents_unconfined")
        return
    if sys.platform != "linux":
        raise SetupError(f"Agents can be confined only on Linux. {_WAY_OUT}")
    user, version = session_user(settings), entry.landlock_version()
    # Version 2 cannot stop a file from being truncated, which only another uid makes up for.
    if version < (2 if user else 3):
        needed = "5.19" if user else "6.2"
        raise SetupError(f"Confining agents needs Linux {needed} with Landlock on. {_WAY_OUT}")
    has_view = _has_view(user)
    if not has_view and (failure := _try(user, view=False)):
        raise SetupError(f"{failure}. {_WAY_OUT}")
    if user and not has_view:
        _require_reachable("THREADFLEET_HOME", settings.home)
        _require_reachable("THREADFLEET_TOOLS", tools.tools_dir())
    if version < entry.SCOPED_SINCE:
        log.warning("signals_unconfined", needs="Linux 6.12")
    log.info("agents_confined", landlock=version, private_mounts=has_view, uid=user or os.geteuid())


def command(
    settings: Settings,
    folder: Path,
    argv: Sequence[str],
    *,
    readable: Iterable[str | Path],
    writable: Iterable[str | Path],
) -> tuple[str, ...]:
    """What to run so that `argv` reaches only installed software and these paths."""
    if settings.sandbox == "off":
        return tuple(argv)
    user = session_user(settings)
    options = [
        *_paths("read", readable, real=grants.software()),
        *_paths("write", writable),
        *_paths("hide", grants.secrets(settings)),
    ]
    return _command(options, argv, user, folder if _has_view(user) else None)


def environment(settings: Settings, variables: Mapping[str, str]) -> dict[str, str]:
    """What to start `command` with, so that its program gets these variables."""
    deferred = entry.LOADER_VARIABLES if settings.sandbox == "on" else ()
    return {entry.DEFERRED * name.startswith(deferred) + name: it for name, it in variables.items()}


def _paths(kind: str, paths: Iterable[str | Path], real: Iterable[str] = ()) -> list[str]:
    resolved = (os.path.realpath(Path(path).expanduser()) for path in paths)
    return sorted({f"{kind}={path}" for path in (*real, *resolved)})


def _command(
    options: list[str], argv: Sequence[str], user: int | None, view: Path | None
) -> tuple[str, ...]:
    who = [f"user={user}:{user}"] if user else []
    return (*_ENTRY, *options, *who, *_paths("view", [view] if view else []), "--", *argv)


@cache
def _has_view(user: int | None) -> bool:
    """Whether we may make mount namespaces. Only trying tells, and a failed try is not undone."""
    return not _try(user, view=True)


def _try(user: int | None, *, view: bool) -> str:
    """Why a program cannot be confined in this way, or nothing."""
    with TemporaryDirectory() as folder:
        trial = _command(["read=/"], ["/bin/sh", "-c", ":"], user, Path(folder) if view else None)
        done = subprocess.run(trial, cwd="/", env={}, input="", capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] or "It was killed" if done.returncode else ""


def _require_reachable(variable: str, folder: Path) -> None:
    real = folder.resolve()
    existing = next(it for it in (real, *real.parents) if it.exists())
    if closed := entry.closed_folder(f"{existing}/."):
        raise SetupError(
            f"Agents run as `nobody`, who cannot enter {closed}, and mount namespaces are not "
            f"allowed here. Set {variable} to a folder outside it, or start as another user."
        )
