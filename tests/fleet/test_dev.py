"""`threadfleet dev` as a newcomer meets it: no token, no key, and a browser."""

import asyncio
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.chat_page import open_chat
from tests.support.fleet import bare_environment
from tests.support.waiting import until
from threadfleet.local_redis import free_port


async def test_a_newcomer_talks_to_the_demo_agent_and_presses_ctrl_c(tmp_path):
    port, log = free_port(), tmp_path / "dev.log"
    env = bare_environment() | {"PORT": str(port), "THREADFLEET_HOME": str(tmp_path / "home")}
    with log.open("w") as output:
        dev = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "threadfleet", "dev"),
            env=env,
            cwd=tmp_path,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        await until(lambda: log.read_text().count("worker_joined") == 2, 60)
        await until(lambda: "gateway_ready" in log.read_text())
        script = Path(re.search(r"another shell: \. (.*)", log.read_text())[1])
        assert script.stat().st_mode & 0o077 == 0
        doctor = await asyncio.create_subprocess_shell(
            f". {script} && {sys.executable} -m threadfleet doctor", env=env, cwd=tmp_path
        )
        assert await doctor.wait() == 0
        async with open_chat(f"http://127.0.0.1:{port}") as chat:
            await chat.command("acp spawn", label="greeting")
            await chat.open_thread("greeting")
            await chat.send("write hello.py: print('hello')")
            await chat.click("Allow")
            await chat.sees("✓ Done")
            [written] = (tmp_path / "home").glob("sessions/*/work/hello.py")
            assert "print('hello')" in written.read_text()

            await chat.send("count to 900")
            await chat.sees("3")
            await chat.command("acp cancel")
            await chat.sees("Cancel")
            await chat.send("plan")
            family = psutil.Process(dev.pid).children(recursive=True)
            await chat.command("acp close")
            await chat.sees("Session closed")
    finally:
        dev.send_signal(signal.SIGINT)
        assert await dev.wait() == 0, log.read_text()
    assert not script.exists()
    assert len(family) > 8
    await until(lambda: not any(it.is_running() and it.status() != "zombie" for it in family))
