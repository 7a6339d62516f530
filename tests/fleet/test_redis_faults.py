"""The real processes, while Redis restarts, fails over, loses replies or runs out of memory."""

import re
from collections import Counter

import pytest

from tests.store.proxy import RedisProxy
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

DONE = "✓ Done"


@pytest.fixture
async def proxy(fleet):
    async with RedisProxy(fleet.redis.port) as proxy:
        fleet.env["REDIS_URL"] = proxy.url
        yield proxy


@pytest.fixture(autouse=True)
def no_process_exits(fleet):
    yield
    assert {name: it.poll() for name, it in fleet.processes.items()} == dict.fromkeys(
        fleet.processes
    )


def counted(fleet, thread, name):
    return [int(it) for it in re.findall(rf"\b{name}\.(\d+)", fleet.text(thread))]


async def test_a_turn_goes_on_through_a_script_flush_a_restart_and_a_failover(fleet, proxy):
    primary = fleet.redis
    primary.client.config_set("appendfsync", "always")
    await fleet.start()
    task = "count a 20 0.4; await restarted; count b 20 0.4; await promoted; count c 20 0.2"
    thread = await fleet.spawn(task=task)
    await fleet.sees(thread, "a.1")
    primary.client.script_flush()
    fleet.discord.say(thread, "say flushed")
    await until(lambda: len(fleet.logged("run_queued")) == 2)

    primary.kill()
    fleet.discord.say(thread, "say restarted")
    fleet.switch("restarted")
    await until(lambda: fleet.logged("redis_unreachable", "gateway"))
    primary.start()
    primary.client.config_set("repl-diskless-sync-delay", 0)

    follows = ("--replicaof", "127.0.0.1", str(primary.port))
    with RedisServer(fleet.folder / "replica", *follows) as replica:
        await until(lambda: replica.client.info()["master_link_status"] == "up")
        await fleet.sees(thread, "b.1")
        # The old primary stays up as a replica, so open connections must notice by themselves.
        proxy.port = replica.port
        primary.client.execute_command("FAILOVER")
        await until(lambda: replica.client.info()["role"] == "master")
        fleet.discord.say(thread, "say promoted")
        fleet.switch("promoted")
        await fleet.sees(thread, DONE, 4)
        assert "cold" in await fleet.turn(await fleet.spawn(), "say cold")

    assert fleet.prompts() == [task, "say flushed", "say restarted", "say promoted", "say cold"]
    assert [counted(fleet, thread, name) for name in "abc"] == [list(range(1, 21))] * 3
    assert fleet.text(thread).count(DONE) == 4
    assert not fleet.logged("lease_ended")


async def test_lost_replies_double_nothing_and_wait_out_no_lease(fleet, proxy):
    await fleet.start(recovery={"lease": "5m"})
    times_run = Counter()

    def loses(request, reply):
        """The first reply to each script call, except to a claim that found nothing."""
        if b"EVAL" not in request or reply.startswith(b"-") or b'"claims":{}' in reply:
            return False
        times_run[request] += 1
        return times_run[request] == 1

    proxy.loses_reply_to = loses
    thread = await fleet.spawn(task="count a 20 0.2; ask make")
    await fleet.press(thread, "Allow")
    for number in range(3):
        fleet.discord.say(thread, f"say b.{number}")
    await fleet.sees(thread, DONE, 4)
    assert "Closed" in await fleet.command(thread, "acp close")
    await fleet.sees(thread, "Session closed")

    assert len(times_run) > 30
    assert fleet.prompts()[1:] == [f"say b.{number}" for number in range(3)]
    assert counted(fleet, thread, "a") == list(range(1, 21))
    assert counted(fleet, thread, "b") == [0, 1, 2]
    assert fleet.text(thread).count("answer to make: yes") == 1
    assert fleet.text(thread).count(DONE) == 4
    assert len(fleet.discord.threads()) == len(fleet.journal("start")) == 1
    assert not fleet.logged("claim_lost")


async def test_a_full_redis_finishes_turns_and_memory_comes_back_after_closing(fleet):
    redis = fleet.redis.client

    def data_bytes():
        return sum(redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter())

    await fleet.start(store={"retention": "1s"})
    base = data_bytes()
    thread = await fleet.spawn(task="say begun; await full; count a 50 0.1; ask make")
    await fleet.sees(thread, "begun")
    redis.config_set("maxmemory", 1)
    fleet.discord.say(thread, "say b.1")
    await until(lambda: fleet.logged("conversation_behind"))
    fleet.discord.say(thread, "say b.2")
    fleet.switch("full")
    await fleet.press(thread, "Allow")
    await fleet.sees(thread, DONE)
    assert counted(fleet, thread, "a") == list(range(1, 51))
    assert len(fleet.prompts()) == 1

    redis.config_set("maxmemory", 0)
    await fleet.sees(thread, DONE, 3)
    assert counted(fleet, thread, "b") == [1, 2]

    await fleet.turn(thread, "line 200000")
    assert int(redis.get("tf:history:bytes")) > 200_000
    await fleet.command(thread, "acp close")
    await until(lambda: fleet.logged("session_purged"))
    assert redis.get("tf:history:bytes") == "0"
    assert data_bytes() < base + 10_000


async def test_a_cancel_gets_through_while_redis_is_too_full_for_subscribers(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="say begun; sleep 60")
    await fleet.sees(thread, "begun")
    fleet.redis.client.config_set("maxmemory", 1)
    fleet.redis.client.client_kill_filter(_type="pubsub")
    await fleet.command(thread, "acp cancel")
    await fleet.sees(thread, "■ Cancelled")


async def test_an_outage_longer_than_the_lease_stops_agents_and_is_told_once(fleet):
    fleet.redis.client.config_set("appendfsync", "always")
    await fleet.start(recovery={"lease": "2s"})
    thread = await fleet.spawn(task="say begun; hang")
    await fleet.sees(thread, "begun")
    [agent] = fleet.journal("start")
    fleet.redis.kill()
    fleet.discord.say(thread, "recall")
    await until(lambda: agent["pid"] not in [it.pid for it in fleet.agent_processes()])
    assert fleet.logged("deadline_missed")

    fleet.redis.start()
    await fleet.sees(thread, DONE)
    assert fleet.text(thread).count("ACP_TURN_FAILED") == 1
    assert "recalled: say begun; hang" in fleet.text(thread)
    assert fleet.prompts() == ["say begun; hang", "recall"]
