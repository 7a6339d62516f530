"""Spawning, binding, routing, limits and expiry."""

import asyncio

import pytest

from tests.store.bench import CHANNEL, HERE, OTHER, THREAD, idem, new_session, text
from threadfleet_core.errors import Refusal
from threadfleet_core.events import Done, Notice, ThreadRequested
from threadfleet_core.store.requests import Place
from threadfleet_core.store.runs import Routed
from threadfleet_core.store.sessions import NewThread, StaleBinding

NEW_THREAD = NewThread(CHANNEL, ThreadRequested(name="n", agent="A", owner="ann"))
HOUR = 3600


async def test_a_spawn_stores_its_session_binding_and_run_once(bench):
    first, second = [
        await bench.sessions.spawn("same", new_session(), where=HERE, request=bench.request())
        for _ in range(2)
    ]
    assert first == second
    found = await bench.sessions.bound_to(THREAD)
    assert (found.id, found.state, found.queued) == (first.session, "creating", 1)
    assert (await bench.sessions.page(count=9)).total == 1
    assert await bench.on("ZCARD", "activations") == 1


async def test_a_spawn_repeated_after_its_key_expired_leaves_the_session_alone(bench):
    session, _, run = await bench.running(where=None)
    await bench.sessions.spawn(idem(), new_session(id=session), where=None)
    found = await bench.sessions.find(session)
    assert (found.state, found.run) == ("running", run)


async def test_a_refused_spawn_leaves_nothing(bench):
    await bench.spawn(label="Straße  one")
    before = await bench.leaks()
    with pytest.raises(Refusal, match="already bound"):
        await bench.spawn("task")
    with pytest.raises(Refusal, match="label"):
        await bench.spawn("task", where=None, label="STRASSE one")
    assert await bench.leaks() == before


@pytest.mark.parametrize("limit", ["max_sessions", "sessions_per_account", "sessions_per_user"])
async def test_spawns_at_once_cannot_pass_a_limit(bench, limit):
    await bench.configure(limits={limit: 3})
    spawns = (bench.spawn(where=None) for _ in range(8))
    results = await asyncio.gather(*spawns, return_exceptions=True)
    spawned = [it for it in results if isinstance(it, str)]
    assert len(spawned) == 3
    assert sum(limit in str(it) for it in results) == 5
    await bench.sessions.close(idem(), spawned[0], "requested")
    assert await bench.spawn(where=None)


async def test_a_full_queue_refuses_the_same_message_until_it_has_been_told(bench):
    await bench.configure(limits={"queued_prompts": 2})
    _, lease, run = await bench.running()
    requests = [bench.request(str(number)) for number in range(4)]
    results = await asyncio.gather(*map(bench.runs.submit, requests), return_exceptions=True)
    assert results[:2] == [Routed.QUEUED] * 2
    assert all("queued_prompts" in str(it) for it in results[2:])
    await lease.finish(run, [], Done())
    assert await bench.drain(lease) == ["0", "1"]
    with pytest.raises(Refusal, match="queued_prompts"):
        await bench.runs.submit(requests[2])
    await bench.runs.pass_message(THREAD, requests[2].message)
    assert await bench.runs.submit(requests[2]) is Routed.SKIPPED
    assert await bench.bindings.cursor(THREAD) == int(requests[2].message)


async def test_a_message_runs_once_even_after_its_key_has_expired(bench):
    early, message = bench.request("early"), bench.request("once")
    assert await bench.runs.submit(message) is Routed.UNBOUND
    session = await bench.spawn(where=Place(THREAD, since=early.message))
    assert await bench.runs.submit(early) is Routed.SKIPPED
    assert [await bench.runs.submit(message) for _ in range(2)] == [Routed.QUEUED] * 2
    await bench.on("DEL", f"idem:message:main:{message.message}")
    assert await bench.runs.submit(message, too_old=True) is Routed.SKIPPED
    assert await bench.drain(await bench.hold(session)) == ["once"]


async def test_the_watermark_only_rises_and_keeps_every_digit(bench):
    for message in (999, 1456789012345678901, 1456789012345678900, 99):
        await bench.bindings.advance_watermark("discord", "main", message)
    assert await bench.bindings.watermark("discord", "main") == 1456789012345678901


async def test_a_session_has_one_binding_and_a_conversation_one_session(bench):
    first, second = await bench.spawn(), await bench.spawn(where=None)
    with pytest.raises(Refusal, match=first):
        await bench.bindings.focus(idem(), second, HERE)
    with pytest.raises(Refusal, match=first):
        await bench.bindings.unfocus(idem(), THREAD, second)
    await bench.bindings.focus(idem(), first, Place(OTHER, "1"))
    await bench.bindings.focus(idem(), second, HERE)
    bound = {it.conversation: it.session async for it in bench.bindings.of_account(*THREAD[:2])}
    assert bound == {str(OTHER): first, str(THREAD): second}


async def test_output_goes_to_the_thread_alone_or_else_where_it_was_asked(bench):
    session, lease, run = await bench.running(where=NEW_THREAD)
    await lease.append(run, [text("early")])
    await bench.bindings.bind_thread(session, HERE, exists=True)
    await lease.append(run, [text("bound")])
    await bench.bindings.unfocus(idem(), THREAD, session)
    await lease.append(run, [text("unbound")])
    places = [it["to"] for it in await bench.events(session) if it["type"] == "text_delta"]
    assert places == ["", str(THREAD), str(CHANNEL)]


async def test_a_thread_that_opens_too_late_is_not_bound(bench):
    session = await bench.spawn(where=NEW_THREAD)
    await bench.sessions.close(idem(), session, "requested")
    await bench.bindings.bind_thread(session, HERE, exists=True)
    await bench.deliver()
    await bench.purge()
    await bench.bindings.bind_thread(session, HERE, exists=True)
    await bench.sessions.announce(idem(), session, Notice(text="late"))
    assert not await bench.leaks()


@pytest.mark.parametrize("auto_unbind", [False, True])
async def test_a_stale_binding_runs_nothing_and_says_so(bench, auto_unbind):
    await bench.configure(bindings={"auto_unbind": auto_unbind})
    session = await bench.spawn()
    await bench.on("DEL", f"session:{session}")
    with pytest.raises(StaleBinding):
        await bench.sessions.bound_to(THREAD)
    with pytest.raises(Refusal, match="ACP_STALE_BINDING"):
        await bench.say()
    assert not await bench.keys("run:*")
    assert bool(await bench.keys("binding:*")) != auto_unbind


async def test_archiving_suspends_and_deleting_closes(bench):
    session = await bench.spawn()
    lease = await bench.hold(session)
    await bench.bindings.suspend_session(THREAD)
    assert (await bench.start(lease)).suspended
    await bench.say()
    assert not (await bench.start(lease)).suspended
    await bench.bindings.close_session(THREAD, "deleted")
    assert await bench.told(session, "closed") == [{"reason": "deleted"}]


async def test_sessions_are_found_by_label_prefix_and_owner(bench):
    ann = await bench.spawn(where=None, label='Été "a" %s')
    bob = await bench.spawn(where=None, label="été b", owner="bob")

    async def listed(**how):
        return {it.id for it in (await bench.sessions.page(count=9, **how)).sessions}

    assert (await bench.sessions.find('éTÉ "A" %s')).id == ann
    assert await bench.sessions.find("été") is None
    assert await bench.sessions.find(f"{ann}:events") is None
    assert await listed(prefix="ÉT") == {ann, bob}
    assert await listed(owner="bob") == {bob}
    assert len(await listed(offset=1)) == 1


@pytest.mark.parametrize(
    ("session_idle", "binding_idle", "binding_age", "backend_age", "hours", "reason"),
    [
        (1, 2, 3, 4, 1, "idle"),
        (4, 1, 2, 3, 1, "idle"),
        (4, 3, 1, 2, 1, "max_age"),
        (4, 3, 2, 1, 1, "max_age"),
        (0, 0, 5, 0, 5, "max_age"),
        (3, 0, 0, 0, 3, "idle"),
        (0, 0, 0, 0, 0, ""),
    ],
)
async def test_the_earliest_limit_closes_a_session(
    bench, session_idle, binding_idle, binding_age, backend_age, hours, reason
):
    await bench.configure(sessions={"idle": f"{session_idle}h" if session_idle else "off"})
    session = await bench.spawn()
    await bench.bindings.limit(idem(), session, "idle", binding_idle * HOUR)
    await bench.bindings.limit(idem(), session, "max_age", binding_age * HOUR)
    await (await bench.hold(session)).agent_ready(
        epoch=0, agent_session="", backend_session="", offers=(), max_age=backend_age * HOUR
    )
    found = await bench.sessions.find(session)
    assert found.expires_by == reason
    if hours:
        due = float(await bench.on("ZSCORE", "sessions:expiry", session))
        assert due == found.expires_at
        assert (due - found.created_at) / 1000 == pytest.approx(hours * HOUR, abs=30)

    await age(bench, session, (hours or 1000) * HOUR - 60)
    assert await bench.state(session) == "idle"
    await age(bench, session, 61)
    assert await bench.told(session, "closed") == ([{"reason": reason}] if reason else [])


async def test_a_running_turn_is_not_idle(bench):
    await bench.configure(sessions={"idle": "1h"})
    session, _, _ = await bench.running()
    await age(bench, session, 2 * HOUR)
    assert await bench.state(session) == "running"


async def age(bench, session, seconds):
    for field in ("created_at", "active_at"):
        await bench.on("HINCRBY", f"session:{session}", field, -seconds * 1000)
    await bench.on("HINCRBY", f"binding:{THREAD}", "bound_at", -seconds * 1000)
    await bench.make_due("sessions:expiry")
    await bench.sweep()
