"""Requests and questions between an agent and the store, on both backends."""

import json

import pytest

from tests.support.waiting import until
from threadfleet_core.errors import Refusal
from threadfleet_core.events import Notice, PermissionDecided, PermissionRequest
from threadfleet_core.forms import fill

both = pytest.mark.parametrize("backend", ["acpx", "direct"])


def question(required=(), **properties):
    return "question " + json.dumps({"properties": properties, "required": required})


async def asked(bench, session, number):
    await until(lambda: len(bench.events(session, PermissionRequest)) >= number)
    return bench.events(session, PermissionRequest)[number - 1][1]


async def choose(bench, session, number, kind):
    request = await asked(bench, session, number)
    choice = [it.kind for it in request.options].index(kind)
    await bench.store.approvals.decide(next(bench.ids), session, request.id, choice=choice, by="7")
    return {it.kind for it in request.options}


async def test_a_grant_holds_on_another_worker_and_for_that_session_alone(bench):
    first = await bench.start(backend="direct", agents={"puppet": {"state": [".puppet"]}})
    session = await bench.spawn("ask make; edit a.txt")
    offered = await choose(bench, session, 1, "allow_session")
    assert offered == {"allow_once", "allow_session", "reject_once"}
    await choose(bench, session, 2, "allow_session")
    assert await bench.ended(session) == [
        ("answer to make: yes\nanswer to a.txt: yes\n", "end_turn")
    ]
    await first.stop()
    await bench.add_worker()

    await bench.say(session, "ask make; edit b.txt; edit .git/config")
    assert await choose(bench, session, 3, "reject_once") == {"allow_once", "reject_once"}
    text, _ = (await bench.ended(session, 2))[1]
    assert text == "answer to make: yes\nanswer to b.txt: yes\nanswer to .git/config: no\n"
    other = await bench.spawn("ask make")
    await choose(bench, other, 1, "reject_once")

    record = await bench.store.approvals.record(session=session)
    assert [(it.subject, it.outcome, it.by or it.rule) for it in reversed(record)] == [
        ("make", "allow_session", "7"),
        ("Edit: a.txt", "allow_session", "7"),
        ("make", "allow_once", "allowed for this session: this exact command"),
        ("Edit: b.txt", "allow_once", "allowed for this session: edits in the workspace"),
        ("Edit: .git/config", "reject_once", "7"),
    ]
    assert {it.run for it in record} == {run for run, _ in bench.events(session, PermissionRequest)}


@both
async def test_a_question_is_answered_withdrawn_or_beyond_us(bench, backend):
    await bench.start(backend=backend, agents={"puppet": {"permissions": "approve-all"}})
    size = {"type": "integer", "minimum": 1}
    session = await bench.spawn(question(["size"], size=size, sure={"type": "boolean"}))
    request, approvals = await asked(bench, session, 1), bench.store.approvals
    form = await approvals.question(session, request.id)
    for entry, why in (("", "needs an answer"), ("1.5", "whole number"), ("0", "at least 1")):
        with pytest.raises(Refusal, match=why):
            fill(form, {0: [entry]})
    await approvals.answer("1st", session, request.id, fill(form, {0: ["3"], 1: ["1"]}), by="7")
    await bench.ended(session)
    [answer] = bench.journal("answer")
    assert answer["result"] == {"action": "accept", "content": {"size": 3, "sure": False}}
    assert await approvals.question(session, request.id) == ("answered", "7", True)

    await bench.say(session, "retract now; await over")
    await asked(bench, session, 2)
    bench.switch("now")
    await until(lambda: len(bench.events(session, PermissionDecided)) == 2)
    assert bench.events(session, PermissionDecided)[1][1].outcome == "withdrawn"
    bench.switch("over")
    await bench.ended(session, 2)

    huge = {"type": "string", "enum": list(map(str, range(26)))}
    assert await bench.turn(session, question(a=huge)) == ("question: decline\n", "end_turn")
    assert "skipped" in bench.events(session, Notice)[-1][1].text


async def test_a_question_that_expires_is_declined(bench):
    await bench.start(backend="direct", limits={"approval_wait": "50ms"})
    session = await bench.spawn(question(name={"type": "string"}))
    assert await bench.ended(session) == [("question: decline\n", "end_turn")]
    assert [it.outcome for it in await bench.store.approvals.record()] == ["expired"]
