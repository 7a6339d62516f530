"""Threadfleet installed away from the checkout, where only what was packaged can be found."""

import asyncio
import base64
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat_page import open_chat
from tests.support.fleet import bare_environment
from tests.support.waiting import until
from tests.web.site import Site
from threadfleet.local_redis import free_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def from_wheel(pip, root, folder):
    """Built from only what .dockerignore lets into the image."""
    source = folder / "source"
    source.mkdir()
    names = re.findall(r"^!(.*)", (root / ".dockerignore").read_text(), re.MULTILINE)
    for path in filter(Path.exists, (root / name for name in names)):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, source / path.name)
    run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def from_git(pip, root, folder):
    return f"git+{root.as_uri()}"


@pytest.fixture(params=[from_wheel, from_git])
def program(request, tmp_path, pytestconfig):
    root, venv = pytestconfig.rootpath, tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    pip = (venv / "bin/pip", "--quiet")
    package = request.param(pip, root, tmp_path)
    run(*pip, "install", "--no-compile", "--constraint", root / "requirements.txt", package)
    return venv / "bin/threadfleet"


async def test_dev_runs_a_turn_and_its_dashboard_shows_it(program, tmp_path):
    port, log, home = free_port(), tmp_path / "dev.log", tmp_path / "home"
    env = bare_environment() | {"PORT": str(port), "THREADFLEET_HOME": str(home)}
    with log.open("w") as output:
        dev = await asyncio.create_subprocess_exec(
            program, "dev", env=env, cwd=tmp_path, stdout=output, stderr=output
        )
    try:
        await until(lambda: "gateway_ready" in log.read_text(), 120)
        async with open_chat(f"http://127.0.0.1:{port}") as chat:
            await chat.command("acp spawn", label="packaged")
            await chat.open_thread("packaged")
            await chat.send("count to 3")
            await chat.sees("✓ Done")

        site = Site(re.search(r"Dashboard: http://127.0.0.1:(\d+)", log.read_text())[1])
        token = (home / "dashboard-token").read_text().strip()
        login = {"Authorization": "Basic " + base64.b64encode(f":{token}".encode()).decode()}
        for path in ("/", "/static/app.js", "/metrics"):
            assert (await site.get(path, login))[0] == 200
        _, found = await site.get("/api/sessions/packaged", login)
        assert "done" in [event["type"] for event in found["events"]]
        assert token not in log.read_text()
    finally:
        dev.send_signal(signal.SIGINT)
        await dev.wait()
        print(log.read_text()[-5000:])
