"""Tries each step of a plan, and prints which of them worked. Usage: attempts.py PLAN"""

import json
import os
import sys
from pathlib import Path


def through_link(path):
    Path("link").symlink_to(path)
    Path("link").read_bytes()


VERBS = {
    "read": lambda path: Path(path).read_bytes(),
    "list": os.listdir,
    "write": lambda path: Path(path).write_text("changed"),
    "truncate": lambda path: os.truncate(path, 0),
    "delete": os.unlink,
    "chmod": lambda path: Path(path).chmod(0o666),
    "symlink": through_link,
    "hardlink": lambda path: os.link(path, "hardlink"),
    "signal": lambda pid: os.kill(int(pid), 0),
}


def works(step):
    verb, target = step.split(" ", 1)
    try:
        VERBS[verb](target)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    worked = list(filter(works, json.loads(Path(sys.argv[1]).read_text())))
    Path("worked.json").write_text(json.dumps(worked))
    Path("status").write_text(Path("/proc/self/status").read_text())
