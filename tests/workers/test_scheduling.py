"""Who gets a session and when, with agents that cost nothing."""

import asyncio
import time
from collections import Counter

import pytest

from tests.support.waiting import until
from tests.workers.bench import is_gone
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Notice, TextDelta, ToolCall
from threadfleet_core.store.link import StoreRefused
from threadfleet_workers import activations, allowance, keeper, line, roster
from threadfleet_workers.keeper import Keeper


async def test_new_workers_share_the_load_and_long_jobs_hide_no_others(bench):
    limits = {"sessions_per_user": 200, "sessions_per_worker": 41}
    await bench.start(limits=limits, recovery={"grace": "1ms"})
    first = [await bench.spawn("hold") for _ in range(20)]
    await until(lambda: len(bench.echo.prompts) == 20)
    await bench.add_worker()
    await bench.add_worker()
    later = []
    for _ in range(30):
        later.append(await bench.spawn("hold"))
        await until(lambda: bench.holder(later[-1]))
    shares = Counter(map(bench.holder, later))
    assert shares.pop(bench.holder(first[0]), 0) <= 4  # a poll may get there first
    assert min(shares.values()) >= 12

    for _ in range(70):
        await bench.spawn("hold")
    await until(lambda: len(bench.echo.prompts) == 120)
    await until(lambda: not bench.redis.client.keys("arq:*"), 3)
    assert not bench.redis.client.exists("tf:activations")


async def test_a_full_worker_evicts_the_longest_idle_and_a_full_fleet_queues(bench):
    await bench.start(limits={"sessions_per_worker": 2})
    old, recent, new = [await bench.spawn() for _ in range(3)]
    for session in (old, recent, new):
        assert await bench.turn(session, "hello") == ("hello", "end_turn")
    assert set(bench.echo.running()) == {recent, new}

    await bench.say(old, "hold")
    await bench.say(new, "hold")
    await until(lambda: bench.echo.prompts.count("hold") == 2)
    assert bench.echo.running()[old].launch.resume
    await bench.say(recent, "waited")
    [(_, notice)] = await until(lambda: bench.events(recent, Notice))
    assert "Every worker is busy" in notice.text
    assert set(bench.echo.running()) == {old, new}
    bench.echo.running()[old].released.set()
    assert (await bench.ended(recent, 2, timeout=1.5))[1] == ("waited", "end_turn")
    await bench.cancel(new)


async def test_no_wake_up_is_lost_while_actors_come_and_go(bench):
    await bench.start(runtime={"ttl": "1ms"})
    session = await bench.spawn()
    for number in range(8):
        assert await bench.turn(session, str(number)) == (str(number), "end_turn")
        await asyncio.sleep(number / 250)  # aims at each moment of the actor's leaving
    assert len(bench.echo.agents) > 1


async def test_an_outage_costs_no_slot_and_a_dead_claim_hides_no_job(bench, monkeypatch):
    monkeypatch.setattr(activations, "POLL_INTERVAL", 0.05)
    worker = await bench.start(limits={"sessions_per_worker": 1})
    bench.redis.kill()
    for _ in range(20):
        worker._activations.offer()
    await until(lambda: worker._context.store.link.problem)
    bench.redis.start()
    assert await bench.ended(await bench.spawn("back")) == [("back", "end_turn")]

    async def die(*_, score):
        monkeypatch.undo()

    monkeypatch.setattr(worker._activations, "run_job", die)
    assert await bench.ended(await bench.spawn("again"), timeout=3) == [("again", "end_turn")]


async def test_a_job_that_waits_long_for_its_slot_is_not_dropped(bench, monkeypatch):
    monkeypatch.setattr(activations, "POLL_INTERVAL", 0.05)
    monkeypatch.setattr(activations, "COVER", 0.01)
    worker = await bench.start()
    activate, calls = worker._roster.activate, []

    async def slow_to_refuse(session, job):
        calls.append(job)
        await asyncio.sleep(0.3)
        calls.remove(job)
        overlaps.append(len(calls))
        return len(overlaps) > 2 and await activate(session, job)

    overlaps = []
    monkeypatch.setattr(worker._roster, "activate", slow_to_refuse)
    assert await bench.ended(await bench.spawn("kept"), timeout=5) == [("kept", "end_turn")]
    assert not any(overlaps)


async def test_a_stuck_actor_is_replaced_and_cannot_end_its_successor(bench, monkeypatch):
    monkeypatch.setattr(line, "LONGEST_WAIT", 0.1)
    monkeypatch.setattr(roster, "STUCK_AFTER", 0.8)
    await bench.start(recovery={"lease": "2s"})
    session = await bench.spawn("first")
    await bench.ended(session)
    look_after, unstuck = Keeper.look_after, asyncio.Event()

    async def stick(*_):
        monkeypatch.setattr(Keeper, "look_after", look_after)
        try:
            await asyncio.Future()
        finally:
            await unstuck.wait()

    monkeypatch.setattr(Keeper, "look_after", stick)
    await until(lambda: Keeper.look_after is look_after)
    await bench.say(session, "hold")
    await until(lambda: "hold" in bench.echo.prompts)
    stuck, successor = bench.echo.agents
    unstuck.set()
    await until(lambda: not stuck.alive)
    await asyncio.sleep(0.3)  # for what must not happen
    successor.released.set()
    assert (await bench.ended(session, 2))[1] == ("hold", "end_turn")


async def test_a_worker_past_its_deadline_stops_its_own_agents_and_rejoins(bench):
    worker = await bench.start(recovery={"lease": "2s"})
    session = await bench.spawn("hold")
    await until(lambda: bench.text(session))
    [agent] = bench.echo.agents
    bench.redis.client.zadd("tf:workers", {worker.name: 1})
    agent.listener.emit(TextDelta(text="stale"))
    await until(lambda: not agent.alive, 2)
    assert await bench.ended(session) == [("hold", "worker_lost")]
    assert await bench.turn(session, "next") == ("next", "end_turn")
    assert bench.holder(session) != worker.name


async def test_failing_starts_are_spaced_out_up_to_a_limit(bench, monkeypatch):
    tried = []

    async def fail(*_):
        tried.append(time.monotonic())
        raise AgentFailure(Cause.START_FAILED)

    monkeypatch.setattr(bench.echo, "ensure_session", fail)
    monkeypatch.setattr(keeper, "LONGEST_BACKOFF", 0.15)
    monkeypatch.setattr("threadfleet_workers.actor.SIGNAL_LAG", 0)
    await bench.start()
    session = await bench.spawn("first")
    for _ in range(6):
        await bench.say(session, "another")
    assert await bench.ended(session, 7) == [("", "start_failed")] * 7
    assert len(tried) == 7
    assert 0.11 < tried[-1] - tried[-2] < 2  # doubling alone would reach 2.4 s


async def test_endless_tool_calls_end_the_turn(bench, monkeypatch):
    monkeypatch.setattr(allowance, "ENDLESS_EVENTS", 100)
    await bench.start()
    session = await bench.spawn("hold")
    await until(lambda: bench.echo.prompts)
    for number in range(101):
        bench.echo.agents[0].listener.emit(ToolCall(id=str(number)))
    assert await bench.ended(session) == [("hold", "endless_output")]


async def test_steering_is_settled_once_and_never_holds_up_a_stop(bench):
    await bench.start()
    session = await bench.spawn("hold")
    await until(lambda: bench.echo.prompts)
    await bench.steer(session, "welcome")
    await bench.steer(session, "refused")
    assert await bench.ended(session, 2) == [("hold", "steered"), ("refused", "end_turn")]
    bench.echo.agents[0].released.clear()
    await bench.say(session, "hold")
    await until(lambda: bench.echo.prompts.count("hold") == 2)
    await bench.steer(session, "unanswered")
    await until(lambda: "unanswered" in bench.echo.prompts)
    await bench.cancel(session)
    assert (await bench.ended(session, 3, timeout=2))[2] == ("hold", "requested")
    await bench.turn(session, "last")
    assert bench.echo.prompts[-3:] == ["hold", "unanswered", "last"]


async def test_a_long_grace_lets_a_turn_finish(bench):
    old = await bench.start(recovery={"grace": "30s"})
    session = await bench.spawn("hold")
    await bench.say(session, "waiting")
    await until(lambda: bench.echo.prompts)
    stopping = asyncio.create_task(old.stop())
    new = await bench.add_worker()
    assert not (await asyncio.wait([stopping], timeout=1.7))[0]  # past the default grace
    bench.echo.agents[0].released.set()
    await asyncio.wait_for(stopping, 2)
    assert await bench.ended(session, 2) == [("hold", "end_turn"), ("waiting", "end_turn")]
    assert bench.holder(session) == new.name


async def test_a_turn_that_is_already_being_stopped_does_not_outlast_a_handover(bench):
    worker = await bench.start(limits={"silence": "100ms"}, recovery={"grace": "1ms"})
    session = await bench.spawn("deaf")
    await until(lambda: bench.echo.agents and bench.echo.agents[0].cancelled)
    began = time.monotonic()
    await worker.stop()
    assert time.monotonic() - began < 2.5
    assert bench.runs(session) == [("deaf", "agent_silent")]


async def test_a_job_does_not_wait_for_a_poll_when_the_first_choice_cannot_take_it(
    bench, monkeypatch
):
    monkeypatch.setattr(activations, "POLL_INTERVAL", 600)
    await bench.start(limits={"sessions_per_worker": 1})
    deaf = {"slots": 100, "channel": "nobody listens"}
    await bench.store.leases.heartbeat("w_deaf", deaf, joining=True, accepting=True)
    for task in ("with a free slot", "in place of an idle session"):
        assert await bench.ended(await bench.spawn(task)) == [(task, "end_turn")]


async def test_a_job_that_was_announced_to_nobody_is_found_on_subscribing(bench, monkeypatch):
    monkeypatch.setattr(activations, "POLL_INTERVAL", 600)
    await bench.start()
    await bench.ended(await bench.spawn("once the first poll is over"))
    client = bench.redis.client
    monkeypatch.setattr("threadfleet_core.store.subscription.backoff", lambda *_, **__: 0.5)
    client.client_kill_filter(_type="pubsub")
    session = await bench.spawn("unheard")
    assert await bench.ended(session, timeout=5) == [("unheard", "end_turn")]


async def test_a_worker_that_filled_up_by_polling_is_not_offered_the_next_job(bench, monkeypatch):
    monkeypatch.setattr(activations, "POLL_INTERVAL", 600)
    await bench.open(limits={"sessions_per_worker": 1}, recovery={"lease": "10m", "grace": "1ms"})
    await bench.spawn("hold")
    monkeypatch.setattr("tests.workers.bench.new_id", lambda _: "w_a")  # first among equals
    await bench.add_worker()
    await until(lambda: bench.echo.prompts)
    monkeypatch.setattr("tests.workers.bench.new_id", lambda kind: f"{kind}_b")
    await bench.add_worker()
    await asyncio.sleep(
        10 * activations.BACKLOG_INTERVAL
    )  # for its first poll, which finds nothing
    assert await bench.ended(await bench.spawn("next"), timeout=5) == [("next", "end_turn")]


async def test_a_lease_that_redis_refused_to_end_does_not_strand_its_session(bench, monkeypatch):
    monkeypatch.setattr(roster, "CRASH_PAUSE", 0.05)
    worker = await bench.start(recovery={"lease": "10m"})  # no heartbeat falls in the outage
    session = await bench.spawn("hold")
    await until(lambda: bench.text(session))
    leases, refusals = worker._context.store.leases, []
    release = leases.release

    async def noting_refusals(*args, **kwargs):
        try:
            await release(*args, **kwargs)
        except StoreRefused as refusal:
            refusals.append(refusal)
            raise

    monkeypatch.setattr(leases, "release", noting_refusals)
    client = bench.redis.client
    (bench.folder / "redis" / "dump.rdb").mkdir()
    client.config_set("save", "3600 1")
    client.bgsave()
    await until(lambda: client.info("persistence")["rdb_last_bgsave_status"] == "err")
    bench.echo.agents[0].released.set()
    await until(lambda: refusals)
    client.config_set("save", "")
    await bench.say(session, "next")
    assert await bench.ended(session, 2, timeout=5) == [
        ("hold", "worker_lost"),
        ("next", "end_turn"),
    ]


@pytest.mark.parametrize("backend", ["direct", "acpx"])
async def test_a_cancel_that_overtakes_the_start_of_its_run_still_stops_it(
    bench, monkeypatch, backend
):
    take_work = line.Line.take_work

    async def overtaken(self, **arguments):
        work = await take_work(self, **arguments)
        if work.prompt:
            await bench.cancel(self.lease.session)
            await until(lambda: self.cancel)
        return work

    monkeypatch.setattr(line.Line, "take_work", overtaken)
    await bench.start(backend=backend)
    session = await bench.spawn("sleep 60")
    assert await bench.ended(session) == [("", "requested")]
    assert not is_gone(bench.journal("start")[0]["pid"])


async def test_a_cancel_reaches_the_agent_before_the_store_is_read_again(bench, monkeypatch):
    await bench.start()
    session = await bench.spawn("hold")
    await until(lambda: bench.echo.prompts)
    take_work, may_read = line.Line.take_work, asyncio.Event()

    async def held_up(self, **arguments):
        await may_read.wait()
        return await take_work(self, **arguments)

    monkeypatch.setattr(line.Line, "take_work", held_up)
    await bench.cancel(session)
    await until(lambda: bench.echo.agents[0].cancelled)
    may_read.set()
    assert await bench.ended(session) == [("hold", "requested")]
    assert await bench.turn(session, "next") == ("next", "end_turn")
