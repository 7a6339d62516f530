import re
import shlex
import subprocess
from pathlib import Path

from threadfleet_core.tools import find_redis_server

GUIDE = Path(__file__).parents[2] / "docs" / "redis.md"
# Redis keeps no key for an empty set, or while dispatch is not paused.
ONLY_AT_TIMES = {"tf:activations", "tf:ready", "tf:delivering", "tf:paused"}


async def test_each_command_finds_what_the_guide_says(fleet):
    await fleet.start(backend="direct")
    thread = await fleet.spawn()
    message = fleet.discord.say(thread, "say begun; await never")
    await fleet.sees(thread, "begun")
    session = fleet.session_of(thread)
    names = {
        "THREAD": thread,
        "MESSAGE": message["id"],
        "SESSION": session,
        "RUN": fleet.record(session)["run"],
        "WORKER": fleet.redis.client.hget(f"tf:session:{session}:lease", "worker"),
    }
    commands = "".join(re.findall(r"```redis\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    cli = find_redis_server().with_name("redis-cli"), "-e", "--no-auth-warning"
    connect = re.search(r"^redis-cli (.*)", GUIDE.read_text(), re.MULTILINE)[1]
    login = shlex.split(connect.replace("$REDIS_URL", fleet.redis.url))
    said = ""
    for command in commands.splitlines():
        words = re.sub("|".join(names), lambda it: names[it[0]], command).split()
        reply = subprocess.check_output([*cli, *login, *words], text=True)  # noqa: ASYNC221
        key = next(word for word in words if word.startswith("tf:"))
        if key not in ONLY_AT_TIMES:
            assert all(reply.splitlines()[:3] or [""]), command
        said += reply
    for word in ("cursor", "running", "say begun", "text_delta", "pending", "lag", "gateway"):
        assert word in said
