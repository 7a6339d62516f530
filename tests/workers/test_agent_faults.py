"""A misbehaving agent under the real acpx host."""

import asyncio
import base64
import signal

import psutil
import pytest

from tests.support.waiting import until
from tests.workers.bench import is_gone
from threadfleet_core.checks import check_fleet
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Done, File, Notice, PermissionDecided, PermissionRequest
from threadfleet_workers import allowance, outlet
from threadfleet_workers.backends.acpx import host
from threadfleet_workers.backends.interface import Health


async def test_odd_output_is_survived(bench, capfd):
    await bench.start(backend="acpx")
    session = await bench.spawn()
    assert await bench.turn(session, "junk; say fine") == ("fine\n", "end_turn")
    assert "junk-line" not in capfd.readouterr().err
    assert await bench.turn(session, "surrogates") == ("half \ufffd of \\ud83d\n", "end_turn")
    assert await bench.turn(session, "nothing") == ("", "empty_turn")
    assert await bench.turn(session, "fail oops") == ("", "agent_error")
    assert await bench.turn(session, "logout") == ("", "login_missing")
    assert await bench.turn(session, "line 10000000") == ("x" * 40_000, "end_turn")
    [(_, rest)] = bench.events(session, File)
    assert len(base64.b64decode(rest.base64)) == allowance.OVERFLOW_CHARS
    assert "7,960,000 characters were not kept" in rest.caption
    await bench.turn(session, "sprawl 3000000")
    assert "too large" in bench.events(session, Notice)[0][1].text
    assert not bench.events(session, PermissionRequest)
    assert await bench.turn(session, "say alive") == ("alive\n", "end_turn")
    assert len(bench.journal("start")) == 1


async def test_an_endless_stream_is_stopped_in_a_turn_and_after_one(bench, monkeypatch):
    monkeypatch.setattr(allowance, "OVERFLOW_CHARS", 1000)
    monkeypatch.setattr(outlet, "ASIDE_SILENCE", 0.5)
    await bench.start(backend="acpx", stream={"max_output": 200})
    session = await bench.spawn()
    assert (await bench.turn(session, "flood"))[1] == "endless_output"
    assert await bench.turn(session, "aside go flood; say ok") == ("ok\n", "end_turn")
    bench.switch("go")
    await until(lambda: bench.events(session, Notice))
    await bench.all_reaped()
    assert len(bench.text(session, run="")) == 200
    assert "flood" in (await bench.turn(session, "recall"))[0]


async def test_an_agent_that_dies_is_resumed(bench):
    await bench.start(backend="acpx")

    async def dies(how):
        session = await bench.spawn()
        assert await bench.turn(session, f"say a; {how}") == ("a\n", "agent_died"), how
        assert await bench.turn(session, "recall") == (f"recalled: say a; {how}\n", "end_turn")

    await asyncio.gather(*map(dies, ["crash", "share; crash", "mute"]))
    assert is_gone(bench.journal("child")[0]["child"])


async def test_hangs_end_in_bounded_time_and_later_prompts_get_their_own_answers(bench):
    await bench.start(
        backend="acpx",
        limits={"turn_timeout": "2s", "silence": "1s"},
        agents={"puppet": {"stop_timeout": "500ms"}},
    )

    async def ends(prompt, ending, *, cancel=False):
        session = await bench.spawn(f"say a; {prompt}")
        await bench.say(session, "say next")
        if cancel:
            await until(lambda: bench.text(session))
            await bench.cancel(session)
        first, second = await bench.ended(session, 2)
        assert (first[1], second) == (ending, ("next\n", "end_turn"))
        return first[0]

    *_, late = await asyncio.gather(
        ends("hang", "requested", cancel=True),
        ends("hang", "agent_silent"),
        ends("count n 1000 60", "turn_timeout"),
        ends("dawdle late", "agent_silent"),
    )
    assert late == "a\nlate\n"
    assert sorted(is_gone(it["pid"]) for it in bench.journal("start")) == [False] * 4 + [True] * 2


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_frozen_host_is_replaced(bench, monkeypatch, number):
    await bench.start(backend="acpx", agents={"puppet": {"stop_timeout": "100ms"}})
    busy = await bench.spawn("children; say a; hang")
    idle = await bench.spawn("say b")
    await until(lambda: bench.text(busy) and bench.runs(idle))
    started = [it["pid"] for it in bench.journal("start")]
    psutil.Process(started[0]).parent().send_signal(number)
    if number == signal.SIGSTOP:
        monkeypatch.setattr(host, "PING_PATIENCE", 0.5)
        await bench.cancel(busy)
    ending = "requested" if number == signal.SIGSTOP else "backend_down"
    assert await bench.ended(busy) == [("a\n", ending)]
    assert await bench.turn(busy, "recall") == ("recalled: children; say a; hang\n", "end_turn")
    assert await bench.turn(idle, "recall") == ("recalled: say b\n", "end_turn")
    assert all(map(is_gone, started + [it["child"] for it in bench.journal("child")]))


async def test_a_start_may_fail_or_hang_and_a_slow_resume_loses_nothing(bench):
    await bench.start(backend="acpx", agents={"puppet": {"start_timeout": "1500ms"}})
    bench.switch("fail-start")
    session = await bench.spawn("say never")
    assert await bench.ended(session) == [("", "start_failed")]
    bench.switch("fail-start", on=False)
    await bench.turn(session, "say a; crash")

    bench.switch("hang-start")
    new = await bench.spawn("say never")
    assert await bench.turn(session, "say never") == ("", "resume_failed")
    assert await bench.ended(new) == [("", "start_failed")]
    await bench.all_reaped()
    bench.switch("hang-start", on=False)
    assert await bench.turn(session, "recall") == ("recalled: say a; crash\n", "end_turn")


async def test_trees_are_reaped_and_choices_come_back_or_are_refused(bench):
    await bench.start(backend="acpx", runtime={"ttl": "300ms"})
    session = await bench.spawn()
    await bench.choose(session, "mode", "plan")
    await bench.choose(session, "model", "model-7")
    chosen = ("mode=plan model=model-7 style=plain\n", "end_turn")
    assert await bench.turn(session, "children; options") == chosen
    await bench.all_reaped()

    bench.switch("refuse-options")
    assert await bench.turn(session, "say never") == ("", "option_refused")
    assert len(bench.journal("prompt")) == 1
    bench.switch("refuse-options", on=False)
    assert await bench.turn(session, "options") == chosen

    await bench.say(session, "children; say busy; sleep 60")
    await until(lambda: "busy" in bench.text(session))
    await bench.store.sessions.close("close", session, "requested")
    await bench.all_reaped()
    await until(lambda: not bench.holder(session))


async def test_what_comes_between_turns_stands_apart(bench):
    await bench.start(backend="acpx")
    session = await bench.spawn()
    await bench.turn(session, "later go afterthought; aside then ask make; say a")
    bench.switch("go")
    await until(lambda: bench.text(session, run=""))
    assert await bench.turn(session, "say b") == ("b\n", "end_turn")
    assert bench.text(session) == "a\nafterthought\nb\n"
    assert [bool(run) for run, _ in bench.events(session, Done)] == [True, False, True]

    bench.switch("then")
    await until(lambda: bench.events(session, PermissionRequest))
    psutil.Process(bench.journal("start")[0]["pid"]).kill()
    [(_, decided)] = await until(lambda: bench.events(session, PermissionDecided))
    assert decided.outcome == "withdrawn"


async def test_doctor_follows_a_backend_that_breaks_and_recovers(bench, monkeypatch):
    async def doctor_says(words):
        async with asyncio.timeout(10):
            while words not in str([it async for it in check_fleet(bench.store, bench.settings)]):
                pass

    async def missing(*_):
        raise AgentFailure(Cause.BACKEND_MISSING)

    async def broken():
        return Health(False, "it was deleted")

    await bench.start(recovery={"lease": "2s"}, limits={"sessions_per_worker": 1})
    monkeypatch.setattr(bench.echo, "ensure_session", missing)
    monkeypatch.setattr(bench.echo, "health", broken)
    session = await bench.spawn("hello")
    await doctor_says("Backend echo cannot work: it was deleted")
    monkeypatch.undo()
    await bench.say(session, "hold")
    await doctor_says("Backend echo: ")
    await bench.spawn("one too many")
    await doctor_says("1 session(s) wait for a slot")
    await bench.cancel(session)
