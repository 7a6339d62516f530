"""Fencing, lost workers and activations."""

import pytest

from tests.store.bench import idem, question, text
from threadfleet_core import wording
from threadfleet_core.events import Done
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_core.store.survey import survey


async def test_only_the_current_job_gets_the_lease_and_only_once(bench):
    session = await bench.spawn()
    job = await bench.job(session)
    await bench.join("v")
    assert await bench.leases.acquire(session, job="other", worker="v") is None
    assert await bench.hold(session, "w")
    assert await bench.leases.acquire(session, job=job, worker="v") is None
    await bench.leases.release(session, worker="v")
    assert await bench.leases.held_by("w") == [session]
    assert not await bench.redis("EXISTS", f"arq:job:{job}")
    fleet = await survey(bench.store.scripts)
    assert {it.id: it.sessions for it in fleet.workers} == {"v": 0, "w": 1}
    assert fleet.activations == 0


@pytest.mark.parametrize("replaced", [False, True])
async def test_a_worker_past_its_deadline_writes_nothing(bench, replaced):
    session, old, run = await bench.running()
    await bench.say()
    await bench.on("ZADD", "workers", 1, "w")
    if replaced:
        await bench.sweep()
        assert (await bench.hold(session, "v")).fence > old.fence
    before = await bench.events(session), await bench.sessions.find(session)
    for attempt in (
        old.append(run, [text("late")]),
        old.finish(run, [], Done()),
        old.take_work(ready_at=0),
        old.settle_steer(run, "1-0", injected=False),
        old.agent_ready(epoch=0, agent_session="x", backend_session="x", offers=()),
        bench.leases.heartbeat("w", {}, joining=False, accepting=True),
    ):
        with pytest.raises(LeaseLost):
            await attempt
    assert await bench.events(session) == before[0]
    assert (await bench.sessions.find(session)).run == before[1].run


async def test_a_lost_workers_prompt_ends_visibly_and_is_never_replayed(bench):
    session, lease, run = await bench.running()
    await bench.say("next")
    await bench.runs.steer(idem(), session, bench.request("may have arrived"))
    await lease.append(run, [question()])
    await bench.lose()
    assert [it["cause"] for it in await bench.told(session, "error")] == ["worker_lost"]
    assert await bench.told(session, "notice") == [{"text": wording.NOTICES["steer_lost"]}]
    assert [it["outcome"] for it in await bench.told(session, "permission_decided")] == [
        "withdrawn"
    ]
    assert await bench.drain(await bench.hold(session, "v")) == ["next"]


async def test_a_turn_that_kills_its_workers_is_continued_only_once(bench):
    await bench.configure(recovery={"continue_after_crash": True})
    session, _, _ = await bench.running()
    await bench.lose()
    assert (await bench.start(await bench.hold(session, "v"))).prompt.text == wording.CONTINUE
    await bench.lose("v")
    assert await bench.state(session) == "error"
    assert await bench.job(session) is None


async def test_a_prompt_that_races_a_release_gets_a_new_activation(bench):
    session, lease, run = await bench.running()
    await lease.finish(run, [], Done())
    await bench.say("raced")
    await bench.leases.release(session, worker="w")
    assert await bench.drain(await bench.hold(session)) == ["raced"]


async def test_a_job_that_arq_dropped_is_queued_again(bench):
    await bench.join()
    session = await bench.spawn("task")
    await bench.on("DEL", "activations")
    await bench.make_due("sessions:unserved")
    await bench.sweep()
    assert await bench.on("ZRANGE", "activations", 0, -1) == [await bench.job(session)]


@pytest.mark.parametrize("notice", ["no_workers", "fleet_full"])
async def test_a_prompt_that_no_worker_takes_is_told_why_once(bench, notice):
    session, lease, run = await bench.running()
    await lease.finish(run, [], Done())
    await bench.leases.leave("w")
    if notice == "fleet_full":
        await bench.join("v", slots=1)
    await bench.say()
    await bench.leases.wake_recent(5)
    for _ in range(2):
        await bench.make_due("sessions:unserved")
        await bench.sweep()
    assert await bench.told(session, "notice") == [{"text": wording.NOTICES[notice]}]


async def test_a_session_that_was_deleted_by_hand_frees_its_worker(bench):
    session, lease, run = await bench.running()
    await bench.on("DEL", f"session:{session}")
    with pytest.raises(LeaseLost):
        await lease.append(run, [text("a")])
    await bench.leases.release(session, worker="w")
    await bench.leases.wake_recent(5)
    assert await bench.leases.held_by("w") == []
