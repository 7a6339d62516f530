"""Programs that only the slow tests need. Each is taken from PATH, or else fetched once."""

import shutil
import subprocess
import sys

from threadfleet_core.tools import tools_dir


def valkey_server():
    folder = tools_dir() / "valkey-server"
    fetch = [sys.executable, "-m", "threadfleet.conda", "valkey-server", folder]
    return _find(folder / "bin/valkey-server", lambda: subprocess.run(fetch))


def promtool():
    """conda-forge's prometheus leaves it out. Debian's is unpacked, so that no service starts."""
    folder = tools_dir() / "prometheus"
    script = """
        apt-get update
        apt-get download promtool || apt-get download prometheus
        dpkg --extract *.deb .
    """
    return _find(
        folder / "usr/bin/promtool", lambda: subprocess.run(script, shell=True, cwd=folder)
    )


def _find(fetched, fetch):
    if on_path := shutil.which(fetched.name):
        return on_path
    if not fetched.exists():
        fetched.parent.mkdir(parents=True, exist_ok=True)
        fetch()
    assert fetched.exists(), f"Could not fetch {fetched.name}. Put it on PATH."
    return fetched
