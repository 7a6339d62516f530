"""What every session may read on this machine, and what none may."""

import os
import sys
import time
from functools import lru_cache
from pathlib import Path

from threadfleet_core import tools
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.sources import DEFAULT_FILE
from threadfleet_core.settings.variables import DOTENV, variable

_SYSTEM = (
    *("/bin", "/etc", "/lib", "/lib32", "/lib64", "/nix/store", "/proc", "/sbin", "/sys", "/usr"),
    "/etc/resolv.conf",  # often a link into /run
)
# What marks the folder above one on PATH as an installation: venv, conda, pyenv, Node, Go.
_INSTALLATION_SIGNS = ("pyvenv.cfg", "conda-meta", "libexec", "include/node", "pkg/tool")


def software() -> list[str]:
    """The real paths of the system, our Python and tools, and whatever is installed on PATH."""
    # Finding them takes hundreds of system calls, so what starts within one second shares them.
    return _software(tuple(os.get_exec_path()), tools.tools_dir(), int(time.monotonic()))


@lru_cache(maxsize=1)
def _software(exec_path: tuple[str, ...], tools_dir: Path, _second: int) -> list[str]:
    on_path = [Path(it) for it in exec_path if Path(it).is_absolute()]
    installations = [
        folder.parent
        for folder in on_path
        if any(os.path.lexists(folder.parent / sign) for sign in _INSTALLATION_SIGNS)
    ]
    personal = {Path.home(), Path.home() / ".local", *Path.home().parents}
    found = [Path(sys.prefix), Path(sys.base_prefix), tools_dir, *on_path, *installations]
    return list(map(os.path.realpath, [*_SYSTEM, *(str(it) for it in found if it not in personal)]))


def secrets(settings: Settings) -> list[str]:
    """These stay out of reach even within a folder that is granted."""
    config = Path(variable("THREADFLEET_CONFIG") or DEFAULT_FILE).expanduser()
    files = [config, DEFAULT_FILE, DOTENV]
    # Such as .env.production, or an editor's backup.
    variants = [it for file in files for it in file.parent.glob(f"{file.name}?*")]
    return [str(path) for path in (settings.home, *files, *variants)]
