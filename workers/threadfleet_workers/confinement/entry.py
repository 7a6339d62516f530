"""Confines this process, then becomes a session's program.

    [KIND=VALUE ...] -- PROGRAM [ARGUMENT ...]

`read`, `write` and `hide` take real paths. `user=UID:GID` is who to become. `view=FOLDER` asks for
a mount namespace, and names the session's folder. This runs before every agent and every git
command, so it imports only what is built into Python, and ctypes.
"""

# Importing pathlib would double the time that this takes.
# ruff: noqa: PTH103, PTH109, PTH110, PTH115, PTH116, PTH118, PTH120, PTH123, PTH208

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import stat
import struct
import sys
import warnings  # noqa: F401 (`execvpe` imports it, when Python's files may be out of reach)

# The loader would act on these while we still have the worker's rights, so they travel renamed.
LOADER_VARIABLES, DEFERRED = ("LD_", "GCONV_PATH"), "THREADFLEET_DEFERRED_"
_CANNOT_RUN = 126

# From the kernel's headers. These system calls have one number on every architecture.
_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE, _IOCTL, _CONNECT = 1 << 6 | 1 << 11, 1 << 14, 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL | _CONNECT
_RIGHTS_IN_VERSION = {2: 14, 3: 15, 5: 16, 9: 17}
SCOPED_SINCE, _ABSTRACT_SOCKETS_AND_SIGNALS = 6, 3
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_NO_SUID_OR_DEVICES, _BIND, _RECURSIVE, _SLAVE = 6, 0x1000, 0x4000, 0x80000
_AT_CWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_NO_NEW_PRIVILEGES, _CAPABILITY_VERSION = 38, 0x20080522

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# The machine's own hold other people's terminals and memory, so only private ones are granted.
_PRIVATE_DEVICES = ("/dev/shm", "/dev/pts", "/dev/ptmx", "/dev/tty")

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | str | bytes | None) -> int:
    values = [
        ctypes.c_long(it) if isinstance(it, int) else it and os.fsencode(it) for it in arguments
    ]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def landlock_version() -> int:
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def closed_folder(path: str) -> str | None:
    """The first folder above `path` that an unrelated user cannot pass through."""
    above = ""
    for name in path.split("/")[1:-1]:
        above += f"/{name}"
        if not os.stat(above).st_mode & stat.S_IXOTH:
            return above
    return None


def _is_beneath(path: str, folder: str) -> bool:
    return path != folder and path.startswith(folder.rstrip("/") + "/")


def _open(path: str) -> int:
    """Refuses a path in which a link has appeared since the worker looked at it."""
    handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    if os.readlink(f"/proc/self/fd/{handle}") != path:
        raise OSError(f"{path} has become a link")
    return handle


def _enter_namespace(*, is_root: bool) -> None:
    uid, gid = os.geteuid(), os.getegid()
    call("unshare", _NEW_MOUNTS if is_root else _NEW_MOUNTS | _NEW_USERS)
    maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
    for name, text in () if is_root else maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    call("mount", None, "/", None, _RECURSIVE | _SLAVE, None)


def _bind(handle: int, path: str) -> None:
    if stat.S_ISDIR(os.fstat(handle).st_mode):
        os.makedirs(path, exist_ok=True)
    elif not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.mknod(path)
    call("mount", f"/proc/self/fd/{handle}", path, None, _BIND | _RECURSIVE, None)


def _set_read_only(path: str, *, on: bool) -> None:
    change = struct.pack("4Q", _READ_ONLY * on, _READ_ONLY * (not on), 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_CWD, path, _AT_RECURSIVE * on, change, len(change))


def _arrange_view(readable: list[str], writable: list[str], *, is_root: bool) -> None:
    """Read-only mounts also stop `chmod` and `touch`, which Landlock lets through."""
    cwd, umask = os.getcwd(), os.umask(0o022)
    _enter_namespace(is_root=is_root)
    handles = {path: _open(path) for path in sorted({*readable, *writable})}
    # A folder such as /root gives way to an open one that holds only what is granted.
    for path, handle in handles.items():
        closed = closed_folder(path) if is_root and os.path.exists(path) else None
        if closed and closed not in handles:
            call("mount", "tmpfs", closed, "tmpfs", _NO_SUID_OR_DEVICES, "mode=755")
        if path in writable or not os.path.exists(path):
            _bind(handle, path)
    call("mount", "tmpfs", "/dev/shm", "tmpfs", _NO_SUID_OR_DEVICES, "mode=1777")
    call("mount", "devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=666")
    call("mount", "/dev/pts/ptmx", "/dev/ptmx", None, _BIND, None)
    _set_read_only("/", on=True)
    for path in (*writable, "/dev/shm"):
        _set_read_only(path, on=False)
    os.umask(umask)
    os.chdir(cwd)


class _Ruleset:
    def __init__(self, hidden: list[str]) -> None:
        version = landlock_version()
        known = max((n for since, n in _RIGHTS_IN_VERSION.items() if since <= version), default=0)
        self._handled, self._hidden = (1 << known) - 1, hidden
        scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= SCOPED_SINCE else 0
        attributes = struct.pack("3Q", self._handled, 0, scopes)
        self._handle = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, path: str, rights: int) -> None:
        """Landlock knows no exceptions, so a folder with a secret is granted entry by entry."""
        if path in self._hidden:
            return
        secrets = [it for it in self._hidden if _is_beneath(it, path)]
        try:
            if not secrets:
                self._add(path, rights)
                return
            if not any(map(os.path.isdir, secrets)):  # Listing reaches all the way down.
                self._add(path, _READ_DIR)
            names = os.listdir(path)
        except (FileNotFoundError, PermissionError):
            return
        for name in names:
            self.allow(os.path.join(path, name), rights)

    def enforce(self) -> None:
        call("syscall", _RESTRICT_SELF, self._handle, 0)

    def _add(self, path: str, rights: int) -> None:
        handle = _open(path)
        mode = os.fstat(handle).st_mode
        if not stat.S_ISLNK(mode):
            rights &= self._handled if stat.S_ISDIR(mode) else self._handled & _FOR_FILES
            call("syscall", _ADD_RULE, self._handle, 1, struct.pack("=Qi", rights, handle), 0)
        os.close(handle)


def _drop_privileges(user: list[str]) -> None:
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if user:
        uid, gid = map(int, user[0].split(":"))
        # So that the program can open /dev/stdout. Files and terminals stay the worker's.
        for stream in (0, 1, 2):
            if os.readlink(f"/proc/self/fd/{stream}").startswith("pipe:"):
                os.fchown(stream, uid, gid)
        os.setgroups([])
        os.setresgid(gid, gid, gid)
        os.setresuid(uid, uid, uid)
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))


def _confine(options: list[str]) -> None:
    given: dict[str, list[str]] = {kind: [] for kind in ("read", "write", "hide", "user", "view")}
    for option in options:
        kind, _, value = option.partition("=")
        given[kind].append(value)
    readable, writable = (list(filter(os.path.exists, given[it])) for it in ("read", "write"))
    for folder in given["view"]:
        # One mount for all of the session's folders, or nothing could be renamed between them.
        mounts = [folder, *(it for it in writable if not _is_beneath(it, folder))]
        _arrange_view(readable, mounts, is_root=bool(given["user"]))
        writable += _PRIVATE_DEVICES
    rules = _Ruleset(given["hide"])
    for path in readable:
        rules.allow(path, _READ)
    for path in (*writable, *_DEVICES):
        rules.allow(path, ~_MAKE_DEVICES)
    _drop_privileges(given["user"])
    rules.enforce()


def _original_environment() -> dict[bytes, bytes]:
    """Python adds a locale to `os.environ`."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {name.removeprefix(DEFERRED.encode()): value for name, _, value in entries if name}


def main(arguments: list[str]) -> None:
    split = arguments.index("--")
    command, step = arguments[split + 1 :], "confine"
    try:
        environment = _original_environment()
        _confine(arguments[:split])
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them.
            _signal.signal(number, _signal.SIG_DFL)
        step = "run"
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"Cannot {step} {command[0]}: {error}", file=sys.stderr)
        sys.exit(_CANNOT_RUN)
