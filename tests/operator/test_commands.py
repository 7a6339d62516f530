"""The operator's commands, on a running fleet."""

import asyncio
import re
import subprocess
import sys

from tests.operator.terminal import read, run
from tests.support.waiting import until

ESCAPES = "\x1b[31m\x07 \x9b2J \u202e"


async def test_a_session_from_start_to_close(fleet):
    await fleet.start(backend="direct")
    start = "start", fleet.discord.channel_id, f"say {ESCAPES}", "--key", "nightly", "--wait"
    first, repeat, failed = await asyncio.gather(
        read(fleet, *start, "--label", "job"),
        read(fleet, *start, "--label", "job"),
        run(fleet, *start[:2], "fail no", "--mode", "oneshot", "--wait", status=1),
    )
    assert first == repeat
    assert first["outcome"] == "completed"
    assert "did not complete" in failed
    assert len(fleet.prompts()) == 2

    session = first["session"]
    thread = (await until(lambda: fleet.record(session).get("conversation"))).split(":")[-1]
    following = asyncio.create_task(run(fleet, "events", session, "--follow"))
    fleet.discord.say(thread, f"ask make {ESCAPES}")
    await until(lambda: fleet.logged("approval_asked"))
    fleet.discord.say(thread, f"await never {ESCAPES}")
    table, shown = await asyncio.gather(run(fleet, "sessions"), run(fleet, "show", "job"))
    assert re.search(rf"{session} +waiting +1 +puppet", table)
    assert r"await never \x1b" in shown

    assert "Stopping" in await run(fleet, "cancel", "job")
    await fleet.sees(thread, "■ Cancelled")
    record, _ = await asyncio.gather(run(fleet, "approvals"), run(fleet, "close", "job"))
    await fleet.sees(thread, "Session closed.")
    events = await following
    assert "withdrawn" in record
    assert "closed" in events.splitlines()[-1]
    assert (table + shown + record + events).replace("\n", "").isprintable()


async def test_events_leave_out_the_token_of_a_command(fleet):
    await fleet.start(backend="direct")
    session = fleet.session_of(await fleet.spawn())
    events = await run(fleet, "events", session)
    assert "thread_requested" in events
    assert "/webhooks/" in str(fleet.redis.client.xrange(f"tf:session:{session}:events"))
    assert "/webhooks/" not in events


async def test_a_pause_holds_queued_runs_and_a_drain_moves_the_turn(fleet):
    await fleet.start(
        "gateway", "projector", "worker.1", backend="direct", recovery={"grace": "10ms"}
    )
    thread = await fleet.spawn(task="await go; say first")
    fleet.discord.say(thread, "say queued; await never")
    await until(lambda: len(fleet.logged("run_queued")) == 2 and fleet.prompts())
    await asyncio.gather(run(fleet, "pause"), fleet.start("worker.2"))
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done")
    await fleet.turn(thread, "say refused", "paused dispatch")
    assert len(fleet.prompts()) == 1
    assert "1 session(s)" in await run(fleet, "resume")
    await fleet.sees(thread, "queued")

    worker = fleet.logged("worker_joined", "worker.1")[0]["worker"]
    await run(fleet, "drain", worker)
    await until(lambda: len(fleet.prompts()) == 3)
    assert "interrupted" in fleet.prompts()[-1]
    assert fleet.holder_of(thread) == "worker.2"
    await until(lambda: fleet.logged("drained"))
    listed, _ = await asyncio.gather(read(fleet, "workers"), run(fleet, "drain", worker, status=1))
    assert len(listed["workers"]) == 1
    assert sorted(it["role"] for it in listed["processes"]) == ["drained", "gateway", "projector"]
    assert fleet.processes["worker.1"].poll() is None
    assert await fleet.stop("worker.1") == 0


async def test_doctor_finds_what_is_stuck_or_stale_and_its_fixes_work(fleet):
    await fleet.start(backend="direct")
    discord, client = fleet.discord, fleet.redis.client
    thread = await fleet.spawn(task="await go; say at last")
    session = fleet.session_of(thread)
    await until(fleet.prompts)
    discord.deny(thread, "send_messages")
    fleet.switch("go")
    client.hset("tf:binding:discord:main:5", "session", "s_gone")
    client.sadd("tf:bindings:discord:main", "discord:main:5")
    await until(lambda: "denied" in client.hget(f"tf:session:{session}:delivery", "state"))

    report, stuck = await asyncio.gather(run(fleet, "doctor"), read(fleet, "stuck"))
    assert f"Output is stuck in {session}" in report
    assert "1 stale binding" in report
    assert [(it["session"], it["reason"]) for it in stuck] == [(session, "denied")]
    discord.allow(thread, "send_messages")
    await asyncio.gather(run(fleet, "retry", session), run(fleet, "stale", "--repair"))
    await fleet.sees(thread, "at last")
    assert client.smembers("tf:bindings:discord:main") == {f"discord:main:{thread}"}


def test_the_procfiles_processes_import_none_of_this():
    code = (
        "import sys, threadfleet.main as m; m.main.get_command(None, 'worker'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in loaded if name.startswith(("threadfleet.operating", "redis"))]


async def test_a_name_in_place_of_an_id_is_not_an_empty_list(fleet):
    assert "Discord id" in await run(fleet, "sessions", "--owner", "you", status=2)
