"""The real Procfile under honcho, against a server with TLS, a password and 20 connections."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.programs import valkey_server
from tests.support.fleet import Fleet
from tests.support.redis_server import PASSWORD, RedisServer
from tests.support.waiting import until
from tests.web.site import TOKEN, Site
from threadfleet.local_redis import free_port
from threadfleet_core.tools import find_redis_server

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]
CONNECTIONS = 20
THREADS = 6


def tls_server(folder, program):
    """Returns it with its URL. The test's own client takes one more connection, without TLS."""
    key, certificate, port = folder / "key.pem", folder / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    options = ["--tls-port", str(port), "--tls-auth-clients", "no", "--appendonly", "yes"]
    options += ["--tls-key-file", key, "--tls-cert-file", certificate]
    options += ["--maxclients", str(CONNECTIONS + 1)]
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={certificate}"
    return RedisServer(folder / "redis", *options, server=program), url


@pytest.fixture(params=[find_redis_server, valkey_server], ids=["redis", "valkey"])
async def platform(request, tmp_path, pytestconfig):
    """Each process has a honcho of its own, as it would have a container."""
    fleet = Fleet(tmp_path)
    fleet.redis, url = tls_server(tmp_path, request.param())
    fleet.env = {"REDIS_URL": url}
    fleet.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    procfile = str(pytestconfig.rootpath / "Procfile")
    fleet.program = ["-m", "honcho", "--procfile", procfile, "start", "--no-prefix"]
    fleet.configure(web={"token": TOKEN, "host": "127.0.0.1"})
    async with fleet:
        yield fleet
        await stop(fleet, *fleet.processes)  # A honcho that is killed leaves its process behind.


async def stop(fleet, *names):
    await asyncio.gather(*map(fleet.stop, names))


async def deploy(fleet, version):
    site = Site()
    fleet.launch(f"web.{version}", PORT=str(site.port))
    await fleet.start(f"gateway.{version}", f"projector.{version}", f"worker.{version}1")
    await until(lambda: site.answers("/readyz"), 30)
    return site


async def test_scaling_and_redeploying_under_load(platform):
    fleet, client = platform, platform.redis.client
    fleet.launch("release")
    assert await fleet.exited("release") == 0, fleet.output("release")
    await deploy(fleet, "a")
    threads = [await fleet.spawn() for _ in range(THREADS)]
    asked, is_over = {thread: [] for thread in threads}, asyncio.Event()

    async def talk(thread):
        while not is_over.is_set() and len(asked[thread]) < 500:
            asked[thread].append(word := f"w{thread}n{len(asked[thread])}.")
            await fleet.turn(thread, f"sleep 0.3; say {word}")

    async def everyone_is_answered():
        before = {thread: len(words) for thread, words in asked.items()}
        await until(lambda: all(len(asked[it]) > before[it] + 1 for it in threads), 60)
        return client.info()["connected_clients"] - 1

    async with asyncio.TaskGroup() as people:
        for thread in threads:
            people.create_task(talk(thread))
        connections = {"one worker": await everyone_is_answered()}
        await fleet.start("worker.a2", "worker.a3", "worker.a4")
        connections["four workers"] = await everyone_is_answered()
        await stop(fleet, "worker.a1", "worker.a2")  # The first has every session so far.
        connections["two workers"] = await everyone_is_answered()
        assert client.zcard("tf:workers") == 2

        site = await deploy(fleet, "b")
        await fleet.start("worker.b2")
        connections["old and new"] = await everyone_is_answered()
        await stop(fleet, "web.a", "gateway.a", "projector.a", "worker.a3", "worker.a4")
        await stop(fleet, "worker.b2")
        connections["one worker again"] = await everyone_is_answered()
        is_over.set()

    prompts = fleet.prompts()
    print("connections:", connections, "turns:", sum(map(len, asked.values())))
    assert len(fleet.logged("stopped")) == 8  # each wound down; none was killed
    assert not fleet.logged("worker_lost") + fleet.logged("task_failed")
    assert client.info()["rejected_connections"] == 0
    assert (await site.metrics())['processes{type="worker"}'] == 1
    for thread, words in asked.items():
        shown = fleet.text(thread)
        assert "ACP_" not in shown
        assert shown.count("✓ Done") == len(words)
        for word in words:  # A turn that is cut by a handover may end without its word.
            assert sum(word in it for it in prompts) <= 1
            assert shown.count(word) == 1 or "↻" in shown
            assert shown.count(word) <= 1
