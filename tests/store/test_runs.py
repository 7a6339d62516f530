"""Turns: order, cancelling, steering, resets, approvals and children."""

import pytest

from tests.store.bench import THREAD, idem, question, text
from threadfleet_core import wording
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.events import Done, Error

CUT = Done(stop_reason="cancelled")
FAILURE = Error.of(AgentFailure(Cause.START_FAILED))


async def test_runs_start_one_at_a_time_in_order(bench):
    session, lease, run = await bench.running()
    prompts = ['"quoted" \\ / %s', "nul \0 and 🧵", "[]"]
    for prompt in prompts:
        await bench.say(prompt)
    assert (await bench.start(lease)).run == run
    await lease.append(run, [text("a"), text("b")])
    await lease.finish(run, [text("c")], Done())
    await lease.append(run, [text("late")])
    assert await bench.drain(lease) == prompts
    events = [(it["seq"], it["type"]) for it in await bench.events(session) if it["run"] == run]
    kinds = ["run_started", *["text_delta"] * 3, "done"]
    assert events == list(zip("12345", kinds, strict=True))


async def test_a_run_waits_until_the_agent_has_the_chosen_options(bench):
    session = await bench.spawn("task")
    lease = await bench.hold(session)
    await bench.sessions.set_option(idem(), session, "model", "big")
    work = await lease.take_work(ready_at=0)
    assert not work.run
    assert (await bench.sessions.find(session)).options == {"model": "big"}
    assert (await lease.take_work(ready_at=1)).run == work.pending


async def test_a_pause_refuses_new_prompts_and_holds_back_queued_ones(bench):
    lease = await bench.hold(await bench.spawn("task"))
    await bench.on("SET", "paused", 1)
    with pytest.raises(Refusal, match="ACP_DISPATCH_DISABLED"):
        await bench.say()
    assert await bench.drain(lease) == []
    await bench.on("DEL", "paused")
    assert await bench.drain(lease) == ["task"]


async def test_a_late_or_repeated_stop_cannot_hit_the_next_turn(bench):
    session, lease, run = await bench.running()
    await bench.say()
    assert await bench.runs.cancel("stop", session, by="bob")
    assert (await lease.take_work(ready_at=None)).cancel_reason == "requested"
    await lease.finish(run, [], CUT)
    await bench.start(lease)
    assert await bench.runs.cancel("stop", session, by="bob")
    with pytest.raises(Refusal, match="already ended"):
        await bench.runs.cancel(idem(), session, by="bob", run=run)
    assert await bench.state(session) == "running"
    [ending] = await bench.told(session, "done")
    assert (ending["cancel_reason"], ending["by"]) == ("requested", "bob")


async def test_closing_ends_every_run_and_request_before_its_last_event(bench):
    session, lease, run = await bench.running()
    await bench.say()
    await lease.append(run, [question()])
    await bench.sessions.close(idem(), session, "requested", "ann")
    await lease.finish(run, [text("late")], Done())
    last = [(it["type"], it["to"]) for it in (await bench.events(session))[-4:]]
    assert last == [(it, str(THREAD)) for it in ("permission_decided", "done", "done", "closed")]
    assert await bench.sessions.bound_to(THREAD) is None
    with pytest.raises(Refusal, match="closed"):
        await bench.runs.steer(idem(), session, bench.request())


@pytest.mark.parametrize(
    ("injected", "then"),
    [(True, ["queued"]), (False, ["left", "queued"]), (None, ["left", "queued"])],
)
async def test_an_instruction_joins_the_turn_or_runs_next(bench, injected, then):
    session, lease, run = await bench.running()
    await bench.say("queued")
    assert await bench.runs.steer(idem(), session, bench.request("left"))
    [steer] = (await lease.take_work(ready_at=None)).steers
    if injected is not None:
        await lease.settle_steer(run, steer.id, injected=injected)
    assert await bench.state(session) == ("cancelling" if injected is False else "running")
    await lease.finish(run, [], CUT if injected is False else Done())
    assert await bench.drain(lease) == then
    assert len(await bench.told(session, "notice")) == bool(injected)


async def test_a_reset_cancels_the_old_conversation_and_ignores_its_agent(bench):
    session, lease, run = await bench.running()
    ready = {"agent_session": "old", "backend_session": "old", "offers": ()}
    await lease.agent_ready(epoch=0, **ready)
    await bench.say()
    with pytest.raises(Refusal, match="moved on"):
        await bench.sessions.reset(idem(), session, by="ann", if_failed=True)
    await bench.sessions.reset(idem(), session, by="ann")
    await lease.agent_ready(epoch=0, **ready)
    await lease.finish(run, [text("late")], Done())
    found = await bench.sessions.bound_to(THREAD)
    assert (found.state, found.epoch, found.agent_session, found.queued) == ("idle", 1, "", 0)
    assert [it["stop_reason"] for it in await bench.told(session, "done")] == ["cancelled"] * 2
    assert not await bench.told(session, "text_delta")


async def test_a_failed_start_ends_only_the_run_that_waited_for_it(bench):
    session = await bench.spawn("first")
    await bench.say("second")
    lease = await bench.hold(session)
    await lease.fail_start([], (await lease.take_work(ready_at=None)).pending, FAILURE)
    assert await bench.state(session) == "error"
    assert len(await bench.told(session, "error")) == 1
    assert await bench.drain(lease) == ["second"]


async def test_a_cut_turn_is_continued_once(bench):
    session, lease, run = await bench.running()
    await lease.finish(run, [], FAILURE)
    await bench.runs.carry_on(idem(), session, run, requester="ann", origin=THREAD)
    with pytest.raises(Refusal, match="moved on"):
        await bench.runs.carry_on(idem(), session, run, requester="bob", origin=THREAD)
    assert await bench.drain(lease) == [wording.CONTINUE]


async def test_the_first_decision_stands(bench):
    session, lease, run = await bench.running()
    asked, ignored = question(), question()
    await lease.append(run, [asked, ignored])
    assert (await bench.sessions.page(count=9, waiting=True, owner="ann")).total == 1
    for choice in (-1, 2):
        with pytest.raises(Refusal):
            await bench.store.approvals.decide(idem(), session, asked.id, choice=choice, by="ann")
    approvals = bench.store.approvals
    with pytest.raises(Refusal):
        await approvals.decide(idem(), "s_another", asked.id, choice=0, by="ann")
    with pytest.raises(Refusal):
        await approvals.answer(idem(), session, asked.id, None, by="ann")
    decide = approvals.decide
    assert await decide(idem(), session, asked.id, choice=0, by="ann") == (
        "allow_once",
        "ann",
        False,
    )
    assert await decide(idem(), session, asked.id, choice=1, by="bob") == (
        "allow_once",
        "ann",
        True,
    )
    await approvals.expire(session, asked.id)
    await approvals.expire(session, ignored.id)
    work = await lease.take_work(ready_at=None, approvals=[asked.id, ignored.id])
    assert work.decisions == {asked.id: 0, ignored.id: -1}
    outcomes = [it["outcome"] for it in await bench.told(session, "permission_decided")]
    assert outcomes == ["allow_once", "expired"]
    assert (await bench.sessions.page(count=9, waiting=True)).total == 0


@pytest.mark.parametrize(("ending", "reason"), [(Done(), "finished"), (FAILURE, "failed")])
async def test_a_oneshot_outlives_a_handover_and_closes_after_its_run(bench, ending, reason):
    session, lease, run = await bench.running(mode="oneshot")
    await lease.finish(run, [], Done(stop_reason="cancelled", cancel_reason="handover"))
    work = await bench.start(lease)
    assert work.prompt.text == wording.CONTINUE
    await lease.finish(work.run, [], ending)
    assert await bench.told(session, "closed") == [{"reason": reason}]


async def test_each_child_reports_to_its_parent_once(bench):
    await bench.configure(spawn={"max_children": 2})
    parent = await bench.spawn()
    child, lease, run = await bench.running(where=None, parent=parent)
    silent = await bench.spawn("task", where=None, parent=parent)
    with pytest.raises(Refusal, match="max_children"):
        await bench.spawn(where=None, parent=parent)
    await lease.finish(run, [], Done(), words='100% "done" %s')
    for session in (child, silent):
        await bench.sessions.close(idem(), session, "requested")
    assert await bench.drain(await bench.hold(parent)) == [
        wording.CHILD_REPORT % (child, "completed", '100% "done" %s'),
        wording.CHILD_REPORT % (silent, "cancelled", ""),
    ]
