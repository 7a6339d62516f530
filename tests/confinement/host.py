"""Runs `threadfleet` as another kind of machine would. Usage: host.py KIND FOLDER COMMAND

The kinds: `root`; `container`, a root that may not mount or trace; `user`; and `plain-user`, who
gets no namespaces.
"""

import os
import pwd
import sys
from pathlib import Path

from threadfleet_core.tools import tools_dir
from threadfleet_workers import confinement
from threadfleet_workers.confinement import entry

USER = pwd.getpwnam("daemon").pw_uid
DROP_FROM_BOUNDING_SET, SYS_PTRACE, SYS_ADMIN = 24, 19, 21


def open_the_way(*folders):
    """In a mount namespace of our own, as if these had been installed outside root's home."""
    entry._enter_namespace(is_root=True)
    handles = {path: entry._open(path) for path in sorted(map(os.path.realpath, folders))}
    for path, handle in handles.items():
        if Path(path).exists() and (closed := entry.closed_folder(path)):
            entry.call("mount", "tmpfs", closed, "tmpfs", 0, "mode=755")
        if not Path(path).exists():
            entry._bind(handle, path)


def become(kind, folder):
    if kind == "root" or os.geteuid():
        return
    checkout = Path(__file__).parents[2]
    open_the_way(folder, sys.prefix, sys.base_prefix, tools_dir(), checkout)
    if kind == "container":
        for capability in (SYS_PTRACE, SYS_ADMIN):
            entry.call("prctl", DROP_FROM_BOUNDING_SET, capability, 0, 0, 0)
        return
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, USER, USER)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)


if __name__ == "__main__":
    kind, folder, *command = sys.argv[1:]
    if folder != "-":
        become(kind, Path(folder))
        os.execv(sys.executable, [sys.executable, __file__, kind, "-", *command])
    if kind == "plain-user":
        confinement._has_view = lambda _: False
    from threadfleet.main import main

    main(command)
