import os
import sys
import time

import psutil
import pytest
import redis

from threadfleet.local_redis import claim, free_port, start_redis
from threadfleet.supervisor import Supervisor
from threadfleet_core.errors import SetupError
from threadfleet_core.tools import find_redis_server


def start_server(fleet, name, setup=""):
    """A process that runs `setup`, listens, and exits with status 3 at the second connection."""
    port = free_port()
    script = f"""
import signal, socket, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopping"))
{setup}
server = socket.create_server(("127.0.0.1", {port}))
server.accept(), server.accept()
sys.exit(3)
"""
    fleet.start({name: [sys.executable, "-u", "-c", script]}, os.environ)
    fleet.wait_for_port(name, port)
    return port


def wait_until_gone(process):
    deadline = time.monotonic() + 10
    try:
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, f"{process} was left behind"
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass


def test_stops_in_reverse_and_labels_the_output(tmp_path, capsys):
    order = tmp_path / "order"
    with Supervisor(patience=10) as fleet:
        for name in ("first", "second"):
            note = f"lambda: print({name!r}, file=open({str(order)!r}, 'a'), flush=True)"
            start_server(fleet, name, f"import atexit; atexit.register({note})")
    assert order.read_text().split() == ["second", "first"]
    assert "first      | stopping\n" in capsys.readouterr().out


def test_one_failure_ends_the_stubborn_and_the_orphaned():
    before = set(psutil.Process().children(recursive=True))
    with Supervisor(patience=0.2) as fleet:
        start_server(fleet, "stubborn", "signal.signal(signal.SIGTERM, signal.SIG_IGN)")
        agent = "subprocess.Popen(['sleep', '60'], start_new_session=True)"
        port = start_server(fleet, "worker", agent)
        started = set(psutil.Process().children(recursive=True)) - before
        fleet.wait_for_port("worker", port)
        with pytest.raises(SetupError, match="worker ended with status 3"):
            fleet.watch()
    assert len(started) == 3
    for process in started:
        wait_until_gone(process)


def test_redis_needs_a_hidden_password_and_keeps_its_data(tmp_path):
    folder = tmp_path / 'a "café" folder'
    with claim(folder), Supervisor(patience=10) as fleet:
        with redis.from_url(start_redis(fleet, find_redis_server(), folder)) as client:
            client.set("kept", "yes")
            given = client.get_connection_kwargs()
            server = psutil.Process(client.info()["process_id"])
        assert given["password"] not in " ".join(server.cmdline())
        assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", given["port"]).ping()
        with pytest.raises(SetupError, match="Another `threadfleet dev`"), claim(folder):
            pass

    with claim(folder), Supervisor(patience=10) as fleet:
        url = start_redis(fleet, find_redis_server(), folder)
        with redis.from_url(url) as client:
            assert client.get("kept") == b"yes"
