"""Claims, checkpoints, the rate budget, history and purging."""

import pytest

from tests.store.bench import AT_REST, OTHER, THREAD, idem, question, text
from threadfleet_core.events import Done, Notice
from threadfleet_core.store.deliveries import Deferred, Permit
from threadfleet_core.store.requests import Place
from threadfleet_core.store.scripts import LeaseLost


def ask(claim, priority="urgent", to=THREAD, creates=False):
    return claim.begin_request("{}", to, priority, creates=creates, hold=60)


async def two_claims(bench):
    await bench.spawn()
    await bench.spawn(where=Place(OTHER, "1"))
    return (await bench.claims()).values()


async def test_every_event_is_read_once_in_order(bench):
    session, lease, run = await bench.running()
    claim = (await bench.claims())[session]
    await lease.append(run, [text(str(number)) for number in range(250)])
    assert await bench.claims() == {}
    shown = await bench.show(claim)
    await lease.finish(run, [], Done())
    shown += (await bench.deliver())[session]
    stored = [it["id"] for it in await bench.events(session)]
    assert [it.id for it in shown] == stored
    assert (await bench.hash(f"session:{session}:delivery"))["checkpoint"] == stored[-1]
    assert await bench.claims() == {}


async def test_a_takeover_resumes_from_the_saved_state_and_fences_the_old_claim(bench):
    session, _, _ = await bench.running()
    old = (await bench.claims())[session]
    first, *rest = old.events
    old.folded = first.id
    await old.begin_request("saved", THREAD, "urgent", creates=False, hold=60)
    await bench.make_due("delivering")
    new = (await bench.claims())[session]
    assert (new.saved_state, new.folded, new.events) == ("saved", first.id, rest)
    for attempt in (ask(old), old.settle("stale", shown=True, read=True, rest=AT_REST)):
        with pytest.raises(LeaseLost):
            await attempt
    saved = await bench.hash(f"session:{session}:delivery")
    assert saved["state"] == "saved"
    assert "checkpoint" not in saved


async def test_a_replica_that_missed_a_read_does_not_hand_out_its_events_again(bench):
    session, lease, run = await bench.running()
    claim = (await bench.claims())[session]
    claim.folded = claim.events[-1].id
    await bench.redis("XGROUP", "SETID", f"{bench.prefix}:session:{session}:events", "projector", 0)
    await lease.append(run, [text("new")])
    await claim.settle("{}", shown=True, read=True, rest=None)
    assert [it.payload for it in claim.events] == [text("new")]


async def test_an_unreadable_event_does_not_hold_up_the_rest(bench):
    session = await bench.spawn()
    await bench.on("XADD", f"session:{session}:events", "*", "type", "done", "data", "{")
    await bench.sessions.announce(idem(), session, Notice(text="after"))
    shown = (await bench.deliver())[session]
    assert [it.payload.type for it in shown] == ["bound", "status", "notice"]


async def test_urgent_requests_are_spaced_and_lazy_ones_line_up_behind_them(bench):
    bench.repeats = False  # A repeat spends again, which errs on the safe side.
    await bench.configure(discord={"requests_per_second": 1})
    one, other = await two_claims(bench)
    waits = [(await ask(claim)).send_in for claim in (one, other, one)]
    assert waits == pytest.approx([0, 1, 2], abs=0.45)
    line = [await ask(one, "lazy"), await ask(other, "optional"), await ask(other, "lazy")]
    assert all(it.only_lazy for it in line)
    assert [it.seconds for it in line] == pytest.approx([3, 4, 4], abs=0.45)
    await bench.on("HDEL", "budget:main", "spent_until")
    assert isinstance(await ask(one, "optional"), Deferred)
    assert isinstance(await ask(one, "lazy"), Permit)


async def test_limits_that_one_session_learns_hold_for_all(bench):
    one, other = await two_claims(bench)
    one.note_limits(THREAD, scarce=30)
    assert isinstance(await ask(one), Permit)
    assert await ask(other, "lazy") == (pytest.approx(30, abs=5), True)
    one.note_limits(THREAD, blocked=30)
    await ask(one)
    other.note_limits(THREAD)  # an older response, reported later
    assert await ask(other) == (pytest.approx(30, abs=5), False)
    assert isinstance(await ask(other, to=OTHER), Permit)
    one.note_limits(THREAD, blocked=60, everywhere=True)
    await ask(one)
    assert await ask(other, to=OTHER) == (pytest.approx(60, abs=5), False)


async def test_one_create_at_a_time_is_in_doubt_in_a_destination(bench):
    one, other = await two_claims(bench)
    assert isinstance(await ask(one, creates=True), Permit)
    other.note_settled(THREAD, "7")
    assert isinstance(await ask(other, creates=True), Deferred)
    assert isinstance(await ask(other), Permit)
    one.note_settled(THREAD, "1456789012345678901")
    await bench.show(one)
    assert (await ask(other, creates=True)).last_message == "1456789012345678901"


@pytest.mark.parametrize(
    "limit", [{"history_per_session": 0}, {"history_bytes": 0}, {"retention": "1ms"}]
)
async def test_trimming_never_drops_an_undelivered_event(bench, limit):
    await bench.configure(store=limit)
    session, lease, run = await bench.running()
    await lease.append(run, [text(str(number)) for number in range(6)])
    claim = (await bench.claims())[session]
    events = [it.id for it in claim.events]
    claim.folded = events[3]
    await claim.settle("{}", shown=True, read=False, rest=None)
    claim.folded = events[5]
    await claim.settle("{}", shown=False, read=False, rest=None)
    await bench.make_due("history")
    await bench.sweep()
    assert [it["id"] for it in await bench.events(session)] == events[4:]


async def test_a_purge_waits_for_delivery_and_then_leaves_nothing(bench):
    parent, lease, run = await bench.running(label="parent")
    child = await bench.spawn("task", where=None, parent=parent)
    await lease.agent_ready(epoch=0, agent_session="a", backend_session="b", offers=())
    await lease.append(run, [text("é" * 99), question()])
    await bench.say()
    await bench.runs.steer(idem(), parent, bench.request())
    for session in (child, parent):
        await bench.sessions.close(idem(), session, "requested")
    await bench.leases.leave("w")
    await bench.purge()
    assert await bench.told(parent, "closed")

    claims = await bench.claims()
    await bench.show(claims[parent])
    # The child's delivery gives up with events unshown and a create in doubt.
    await ask(claims[child], creates=True)
    await claims[child].settle("{}", shown=False, read=False, rest=AT_REST)
    await bench.purge()
    assert not await bench.leaks()
    assert not await bench.redis("KEYS", f"arq:*{child}*")
    assert await bench.on("GET", "history:bytes") == "0"
