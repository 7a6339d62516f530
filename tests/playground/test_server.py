"""`python -m threadfleet_playground`, and who it answers."""

import os
import socket
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest

from threadfleet_playground import TOKEN

COMMAND = [sys.executable, "-m", "threadfleet_playground", "--port"]


@pytest.mark.parametrize("given", ["", "a-token-of-my-own"])
def test_it_serves_until_it_is_stopped(given):
    env = os.environ | {"DISCORD_TOKEN": given}
    with subprocess.Popen([*COMMAND, "0"], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = process.stdout.readline().split()[-1]
            headers = {"Authorization": f"Bot {given or TOKEN}"}
            me = Request(page.replace("/chat", "/api/v10/users/@me"), headers=headers)
            with urlopen(page) as html, urlopen(me) as user:
                assert b"<title>" in html.read()
                assert b'"bot":true' in user.read()
        finally:
            process.terminate()
        assert ("DISCORD_TOKEN" in process.stdout.read()) == (not given)
    assert process.returncode == 0


def test_a_busy_port_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        run = subprocess.run([*COMMAND, port], capture_output=True, text=True)
    [line] = run.stderr.splitlines()
    assert (run.returncode, "--port" in line) == (1, True)


@pytest.mark.parametrize("path", ["/chat", "/chat/feed", "/", "/api/v10/gateway"])
@pytest.mark.parametrize(
    "headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
async def test_other_sites_are_kept_out(discord, api, path, headers):
    async with api.http.get(discord.origin + path, headers=headers) as reply:
        assert reply.status == 403


async def test_only_the_page_may_act(discord, api):
    say = {"do": "say", "channel": discord.channel_id, "text": "hi", "files": {}}
    for origin, body, status in [
        ("http://other.example", say, 403),
        (discord.origin, {"do": "dance"}, 400),
        (discord.origin, say, 200),
    ]:
        url = f"{discord.origin}/chat/act"
        async with api.http.post(url, json=body, headers={"Origin": origin}) as reply:
            assert reply.status == status
    assert len(discord.visible(discord.channel_id)) == 1
