"""A private Redis for a fleet on this machine."""

import fcntl
import json
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import redis

from threadfleet.supervisor import LOOPBACK, Supervisor
from threadfleet_core.errors import SetupError


def start_redis(supervisor: Supervisor, server: Path, folder: Path) -> str:
    """Returns its URL. Agents can reach loopback too, hence the password."""
    port, password = free_port(), secrets.token_hex(24)
    config = f"""
        bind {LOOPBACK}
        port {port}
        requirepass {password}
        dir {json.dumps(str(folder), ensure_ascii=False)}
        appendonly yes
        save ""
        loglevel warning
    """
    # On standard input, the password does not show in `ps`.
    supervisor.start({"redis": [server, "-"]}, os.environ, stdin=config)
    url = f"redis://default:{password}@{LOOPBACK}:{port}"
    supervisor.wait_until("redis", lambda: _answers(url))
    return url


def _answers(url: str) -> bool:
    """An open port is not enough: Redis listens while it is still loading its data."""
    try:
        with redis.Redis.from_url(url) as client:
            return bool(client.ping())
    except redis.ConnectionError:
        return False


@contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Two servers on one folder would ruin its data."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise SetupError(
            f"Cannot write to {folder}: {error.strerror}. Set THREADFLEET_HOME to another folder."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another `threadfleet dev` is using {folder}. Stop it, or set THREADFLEET_HOME "
                "to another folder."
            ) from None
        yield folder


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
