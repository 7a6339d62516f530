"""Fetches the programs that the tests run. `make test` calls this before pytest."""

import os
import platform
import shutil
import subprocess
import sys

from tests.snapshots.s3_server import ensure_seaweedfs
from threadfleet.install import ensure_redis, install
from threadfleet_core.errors import SetupError
from threadfleet_core.tools import AGENT_PACKAGES


def ensure_chromium():
    """Tests launch `shutil.which("chromium")`. Playwright takes None to mean its own build."""
    if shutil.which("chromium"):
        return
    if os.geteuid() == 0 and shutil.which("apt-get") and is_debian():
        steps = [["apt-get", "update"], ["apt-get", "install", "--yes", "chromium"]]
    else:
        steps = [[sys.executable, "-m", "playwright", "install", "chromium"]]
    print("Installing Chromium for the browser tests", file=sys.stderr)
    unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    if any(subprocess.run(step, env=unattended).returncode for step in steps):
        raise SetupError("Could not fetch Chromium. Put `chromium` on PATH, then try again.")


def is_debian():
    """Ubuntu has apt too, but its Chromium is a snap, which does not run in a container."""
    return platform.freedesktop_os_release()["ID"] == "debian"


if __name__ == "__main__":
    try:
        ensure_redis()
        install(list(AGENT_PACKAGES))
        ensure_chromium()
        ensure_seaweedfs()
    except SetupError as error:
        sys.exit(str(error))
