"""The promises hold after every step of random sequences of all operations."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import wraps
from itertools import pairwise

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from structlog.testing import capture_logs

from tests.store.bench import CHANNEL, OTHER, THREAD, Bench, idem, question, text
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.events import Done, Error, Notice, ThreadRequested
from threadfleet_core.states import RUN_MOVES, SESSION_MOVES
from threadfleet_core.store.deliveries import Rest
from threadfleet_core.store.link import connection_pool
from threadfleet_core.store.requests import Place
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_core.store.sessions import NewThread

FAILURE = Error.of(AgentFailure(Cause.AGENT_DIED))
CUTS = [Done(stop_reason="cancelled", cancel_reason=it) for it in (None, "handover")]
NEW_THREAD = NewThread(CHANNEL, ThreadRequested(name="n", agent="A", owner="ann"))
ENDINGS = ("done", "error")

age = st.integers(0, 2)  # 0 picks the newest, so that most steps meet something alive
conversation = st.sampled_from([THREAD, OTHER])
worker = st.sampled_from("vw")
flag = st.booleans()


def pick(items, age):
    return items[-1 - age % len(items)]


def step(needs="sessions", **strategies):
    """A rule that may be refused, or find its lease gone. Any other error fails the test."""

    def decorate(action):
        @wraps(action)
        def run(self, **arguments):
            with suppress(Refusal, LeaseLost):
                self.run(action(self, **arguments))

        return precondition(lambda self: getattr(self, needs))(rule(**strategies)(run))

    return decorate


class Operations(RuleBasedStateMachine):
    def __init__(self, url, runner, log):
        super().__init__()
        self.run, self.log = runner.run, log
        self.bench = Bench(connection_pool(url, decode_responses=True))
        self.sessions, self.leases, self.turns, self.questions, self.claims = [], [], [], [], []
        self.states, self.runs_of = {}, defaultdict(list)
        log.clear()

    @initialize(repeats=flag, continues=flag, mode=st.sampled_from(["persistent", "oneshot"]))
    def begin(self, repeats, continues, mode):
        bench = self.bench
        bench.repeats = repeats
        recovery, limits = {"continue_after_crash": continues}, {"max_sessions": 3}
        self.run(bench.configure(recovery=recovery, limits=limits))
        session, lease, run = self.run(bench.running(mode=mode))
        self.sessions, self.leases, self.turns = [session], [lease], [(lease, run)]

    # People

    @step(
        where=st.sampled_from([None, NEW_THREAD, Place(THREAD, "1"), Place(OTHER, "1")]),
        task=st.sampled_from([None, "task"]),
        mode=st.sampled_from(["persistent", "oneshot"]),
        is_child=flag,
    )
    async def spawn(self, where, task, mode, is_child):
        parent = self.sessions[-1] if is_child else ""
        self.sessions.append(await self.bench.spawn(task, where, mode=mode, parent=parent))

    @step(at=conversation)
    async def say(self, at):
        await self.bench.say(origin=at)

    @step(age=age)
    async def steer(self, age):
        await self.bench.runs.steer(idem(), pick(self.sessions, age), self.bench.request())

    @step(age=age)
    async def cancel(self, age):
        await self.bench.runs.cancel(idem(), pick(self.sessions, age), by="ann")

    @step(age=age, at=conversation, which=st.integers(0, 11))
    async def command(self, age, at, which):
        sessions, bindings = self.bench.sessions, self.bench.bindings
        session, place = pick(self.sessions, age), Place(at, "1")
        await [
            lambda: sessions.set_option(idem(), session, "mode", "plan"),
            lambda: sessions.announce(idem(), session, Notice(text="note")),
            lambda: sessions.reset(idem(), session, by="ann"),
            lambda: sessions.close(idem(), session, "requested"),
            lambda: sessions.page(count=5),
            lambda: bindings.focus(idem(), session, place),
            lambda: bindings.unfocus(idem(), at, session),
            lambda: bindings.bind_thread(session, place, exists=True),
            lambda: bindings.limit(idem(), session, "max_age", 3600),
            lambda: bindings.suspend_session(at),
            lambda: bindings.close_session(at, "deleted"),
            lambda: self.bench.leases.wake_recent(2),
        ][which]()

    @step(age=age)
    async def carry_on(self, age):
        lease, run = pick(self.turns, age)
        await self.bench.runs.carry_on(idem(), lease.session, run, requester="ann", origin=THREAD)

    @step("questions", age=age, expires=flag)
    async def decide(self, age, expires):
        asked, approvals = pick(self.questions, age), self.bench.store.approvals
        session = await self.bench.on("HGET", f"approval:{asked}", "session") or ""
        if expires:
            await approvals.expire(session, asked)
        else:
            await approvals.decide(idem(), session, asked, choice=0, by="ann")

    # Workers

    @step(worker=worker, starts=flag)
    async def work(self, worker, starts):
        for session in self.sessions:
            if await self.bench.job(session):
                self.leases.append(await self.bench.hold(session, worker))
        for lease in self.leases[-3:] if starts else ():
            with suppress(LeaseLost):
                revision = await self.bench.on("HGET", f"session:{lease.session}", "revision")
                work = await lease.take_work(ready_at=int(revision or 0), approvals=self.questions)
                self.turns += [(lease, work.run)] if work.run else []

    @step(age=age, fails=flag)
    async def start_agent(self, age, fails):
        lease = pick(self.leases, age)
        work = await lease.take_work(ready_at=None)
        if fails:
            await lease.fail_start([], work.pending, FAILURE)
        else:
            await lease.agent_ready(
                epoch=work.epoch, agent_session="a", backend_session="b", offers=()
            )

    @step(age=age, in_turn=flag)
    async def write(self, age, in_turn):
        (lease, run), asked = pick(self.turns, age), question()
        self.questions.append(asked.id)
        await lease.append(run if in_turn else None, [text("é"), asked])

    @step(age=age, injected=flag)
    async def settle_steer(self, age, injected):
        lease, run = pick(self.turns, age)
        for steer in (await lease.take_work(ready_at=None)).steers[:1]:
            await lease.settle_steer(run, steer.id, injected=injected)

    @step(age=age, ending=st.sampled_from([Done(), FAILURE, *CUTS]))
    async def finish(self, age, ending):
        lease, run = pick(self.turns, age)
        await lease.finish(run, [text("last")], ending, words="last")

    @step(age=age, worker=worker, how=st.sampled_from(["release", "leave", "die"]))
    async def let_go(self, age, worker, how):
        if how == "release":
            await self.bench.leases.release(pick(self.sessions, age), worker=worker)
        else:
            await (self.bench.leases.leave if how == "leave" else self.bench.lose)(worker)

    # Projectors and time

    @step()
    async def claim(self):
        self.claims += (await self.bench.claims()).values()

    @step("claims", age=age, creates=flag, shown=flag)
    async def project(self, age, creates, shown):
        claim = pick(self.claims, age)
        claim.folded = claim.events[-1].id if claim.events else claim.folded
        await claim.begin_request("{}", THREAD, "urgent", creates=creates, hold=60)
        await claim.settle("{}", shown=shown, read=True, rest=Rest(None if shown else 1, 0))

    @step(index=st.sampled_from(["delivering", "sessions:unserved", "sessions:closed", None]))
    async def wait(self, index):
        if index:
            await self.bench.make_due(index)
        elif await self.bench.keys(f"binding:{OTHER}"):
            await self.bench.on("HSET", f"binding:{OTHER}", "bound_at", 1, "max_age", 1)
            await self.bench.make_due("sessions:expiry")
        await self.bench.sweep()

    # The promises

    @invariant()
    def promises_hold(self):
        self.follow_log()
        self.run(self.check_store())

    def follow_log(self):
        for line in self.log:
            kind, _, state = line["event"].partition("_")
            moves = {"session": SESSION_MOVES, "run": RUN_MOVES}.get(kind, {})
            if state in moves:
                was = self.states.get(line[kind])
                assert state in (moves[was] if was else ("creating", "queued")), line
                self.states[line[kind]] = state
            if line["event"] == "run_queued":
                self.runs_of[line["session"]].append(line["run"])
        self.log.clear()

    async def check_store(self):
        bench, bound = self.bench, {}
        records = {it: await bench.hash(f"session:{it}") for it in self.sessions}
        for session, record in records.items():
            assert record.get("state", "closed") == self.states[session]
            if record:
                await asyncio.gather(self.check_runs(record), self.check_events(record))
            if "conversation" in record:
                assert record["state"] != "closed"
                assert bound.setdefault(record["conversation"], session) == session
        bindings = bench.bindings.of_account("discord", "main")
        assert {it.conversation: it.session async for it in bindings} == bound
        are_open = {it for it in self.sessions if self.states[it] != "closed"}
        for index in ("sessions", "sessions:expiry", "sessions:user:ann"):
            assert set(await bench.on("ZRANGE", index, 0, -1)) == are_open

    async def check_runs(self, record):
        session = await self.bench.sessions.find(record["id"])
        queued, running = (
            [run for run in self.runs_of[session.id] if self.states[run] == state]
            for state in ("queued", "running")
        )
        assert running == ([session.run] if session.run else [])
        assert bool(running) == (session.state in ("running", "cancelling"))
        assert session.queued == len(queued)
        assert session.worker or not (running or session.approvals)
        assert not (session.worker and "job" in record)
        if queued and not session.worker:
            assert await self.bench.on("ZSCORE", "activations", record["job"])
        if session.state == "closed":
            assert (queued, running, session.approvals) == ([], [], 0)

    async def check_events(self, record):
        bench, session = self.bench, record["id"]
        events = await bench.events(session)
        for run in self.runs_of[session]:
            own = [it for it in events if it["run"] == run]
            assert [int(it["seq"]) for it in own] == list(range(1, len(own) + 1))
            kinds = [it["type"] for it in own]
            assert "run_started" not in kinds[1:]
            assert not set(ENDINGS) & set(kinds[:-1])
            assert (bool(kinds) and kinds[-1] in ENDINGS) == (not RUN_MOVES[self.states[run]])
        checkpoint = await bench.on("HGET", f"session:{session}:delivery", "checkpoint")
        assert checkpoint in [None, *(it["id"] for it in events)]
        if events and checkpoint != events[-1]["id"]:
            assert any([await bench.on("ZSCORE", it, session) for it in ("ready", "delivering")])

    async def check_order(self, session):
        events = await self.bench.events(session)
        runs = [it["run"] for it in events if it["type"] == "run_started"]
        asked = [it for it in runs if await self.bench.on("HGET", f"run:{it}", "lane") == "inbox"]
        position = self.runs_of[session].index
        assert all(position(one) < position(other) for one, other in pairwise(asked))

    def teardown(self):
        if self.bench.store:
            self.run(self.leave_nothing())

    async def leave_nothing(self):
        bench = self.bench
        try:
            self.follow_log()
            for session in self.sessions:
                await self.check_order(session)
                with suppress(Refusal):
                    await bench.sessions.close(idem(), session, "requested")
            for name in "vw":
                await bench.leases.leave(name)
            await bench.make_due("delivering")
            await bench.deliver()
            await bench.purge()
            assert not await bench.leaks()
            assert await bench.on("GET", "history:bytes") == "0"
        finally:
            await bench.close()


def test_the_promises_hold_in_any_order_of_operations(redis_server):
    how = settings(
        max_examples=50,
        stateful_step_count=40,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with asyncio.Runner() as runner, capture_logs() as log:
        run_state_machine_as_test(lambda: Operations(redis_server.url, runner, log), settings=how)
