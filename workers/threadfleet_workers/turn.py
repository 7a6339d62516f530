"""One run, from its prompt to its ending."""

import asyncio
import math
import time
from contextlib import suppress
from typing import NamedTuple

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import CancelReason, Done, Error
from threadfleet_core.logs import log
from threadfleet_core.records import Prompt, Session
from threadfleet_core.store.leases import Work
from threadfleet_core.tasks import Tasks, wait_for
from threadfleet_workers.children.relay import relay
from threadfleet_workers.context import Context
from threadfleet_workers.keeper import Keeper
from threadfleet_workers.launch import agent_settings
from threadfleet_workers.line import Line
from threadfleet_workers.performers import Performer

# When a platform signals every process, the agent may die before the worker hears its own signal.
SIGNAL_LAG = 0.3
# With the default grace and the agent's exit, a handover then fits in 5 s.
HANDOVER_STOP_TIMEOUT = 1.5
STEER_TIMEOUT = 10
LATE_STEER_PATIENCE = 0.5
_FATAL = (Cause.AGENT_DIED, Cause.BACKEND_DOWN)


class _Steering(NamedTuple):
    steer: str
    sending: asyncio.Task[bool]


def _cancelled(reason: CancelReason) -> Done:
    return Done(stop_reason="cancelled", cancel_reason=reason)


class Turn:
    def __init__(
        self, context: Context, session: Session, keeper: Keeper, line: Line, run: str
    ) -> None:
        self._context, self._session, self._keeper, self._line = context, session, keeper, line
        self._run = run
        self._limits = context.settings.limits
        self._time_left = self._limits.turn_timeout or math.inf
        self._hand_over_at = self._kill_at = math.inf
        self._interrupted: Done | Error | None = None
        """The ending that we want, once we have told the agent to stop."""
        self._steering: _Steering | None = None
        self._controls = Tasks()

    async def play(self, performer: Performer, prompt: Prompt) -> None:
        snapshots = self._keeper.snapshots
        if not prompt.chore:
            snapshots.turn_began()
        self._line.outlet.begin(self._run)
        answer = asyncio.create_task(self._perform(performer, prompt))
        answer.add_done_callback(self._line.changed)
        if self._session.relay and not self._session.reported:
            self._controls.start(relay(self._context, self._session, self._run, self._line.outlet))
        try:
            await self._watch(performer, answer)
            ending = await self._ending(answer)
            await self._settle_steer()
        finally:
            answer.cancel()
            snapshots.turn_stopped()
            if self._steering:
                self._steering.sending.cancel()
            await self._controls.finish()
        self._line.approvals.withdraw()
        is_at_rest = await self._line.outlet.finish(ending, report=bool(self._session.parent))
        self._line.has_news |= not is_at_rest
        is_cut = isinstance(ending, Done) and ending.stop_reason == "cancelled"
        snapshots.run_ended(self._run, is_chore=bool(prompt.chore), is_cut=is_cut)

    async def _perform(self, performer: Performer, prompt: Prompt) -> Done:
        done = await performer.run_turn(self._run, prompt)
        self._line.outlet.ending_follows = done.stop_reason != "cancelled" and not self._steering
        return done

    async def _watch(self, performer: Performer, answer: asyncio.Task[Done]) -> None:
        line = self._line
        while not answer.done() and time.monotonic() < self._kill_at:
            began, waits_for_person = time.monotonic(), bool(line.approvals.open)
            if self._context.stopping.is_set():
                grace = 0 if waits_for_person else self._context.settings.recovery.grace
                self._hand_over_at = min(self._hand_over_at, began + grace)
                self._kill_at = min(self._kill_at, self._hand_over_at + HANDOVER_STOP_TIMEOUT)
            deadlines = {} if self._interrupted else self._deadlines(began, waits_for_person)
            if overdue := next((why for why, at in deadlines.items() if at <= began), None):
                if isinstance(overdue, Cause):
                    self._interrupt(performer, Error.of(AgentFailure(overdue)))
                else:
                    self._interrupt(performer, _cancelled("handover"))
            elif line.cancel and line.cancel.run == self._run and not self._interrupted:
                self._interrupt(performer, _cancelled(line.cancel.reason))
            elif self._steering and self._steering.sending.done():
                await self._settle_steer()
            elif line.has_news:
                await self._obey(performer, await line.take_work())
            else:
                await line.wait(min([self._kill_at, *deadlines.values()]))
            if not waits_for_person:
                self._time_left -= time.monotonic() - began

    def _deadlines(self, now: float, waits_for_person: bool) -> dict[str, float]:
        outlet = self._line.outlet
        deadlines: dict[str, float] = {"handover": self._hand_over_at}
        if outlet.allowance.is_endless:
            deadlines[Cause.ENDLESS_OUTPUT] = now
        if not waits_for_person:
            deadlines[Cause.TURN_TIMEOUT] = now + self._time_left
            deadlines[Cause.AGENT_SILENT] = outlet.last_heard + (self._limits.silence or math.inf)
        return deadlines

    async def _obey(self, performer: Performer, work: Work) -> None:
        if work.run != self._run:  # a close or a reset has already ended it
            self._interrupt(performer, _cancelled("closed"))
        elif work.cancel_reason:
            self._interrupt(performer, _cancelled(work.cancel_reason))
        elif work.steers and not (self._interrupted or self._steering):
            # In a task, so that an agent that does not answer cannot hold up a stop.
            steer = work.steers[0]
            sending = asyncio.create_task(self._steer(performer, steer.prompt))
            sending.add_done_callback(self._line.changed)
            self._steering = _Steering(steer.id, sending)

    async def _steer(self, performer: Performer, prompt: Prompt) -> bool:
        with suppress(AgentFailure, TimeoutError):
            return await asyncio.wait_for(performer.steer(self._run, prompt), STEER_TIMEOUT)
        return True

    async def _settle_steer(self) -> None:
        """Unless the agent says no, it may have gone in, and must not be sent twice."""
        if not self._steering:
            return
        steer, sending = self._steering
        await asyncio.wait([sending], timeout=LATE_STEER_PATIENCE)
        injected = sending.cancel() or sending.result()
        await self._line.outlet.flush()
        await self._line.lease.settle_steer(self._run, steer, injected=injected)
        self._steering, self._line.has_news = None, True

    def _interrupt(self, performer: Performer, ending: Done | Error) -> None:
        if self._interrupted:
            return
        self._interrupted = ending
        patience = agent_settings(self._context, self._session).stop_timeout
        self._kill_at = min(self._kill_at, time.monotonic() + patience)
        reason = ending.cause if isinstance(ending, Error) else ending.cancel_reason
        self._controls.start(self._cancel(performer, str(reason)))

    async def _cancel(self, performer: Performer, reason: str) -> None:
        with suppress(AgentFailure):  # a dead agent has stopped too
            await performer.cancel(self._run, reason)
        self._line.approvals.withdraw()

    async def _ending(self, answer: asyncio.Task[Done]) -> Done | Error:
        if not answer.done():
            log.warning("cancel_ignored", run=self._run)
            answer.cancel()
            await self._keeper.stop(failed=True)
            return self._interrupted or _cancelled("handover")
        try:
            done = answer.result()
        except AgentFailure as failure:
            return await self._failed(failure)
        self._keeper.failures = 0
        if done.stop_reason == "cancelled":
            ending = self._interrupted or await self._handover() or _cancelled("agent")
            return (
                ending.model_copy(update={"usage": done.usage, "unsent": done.unsent})
                if isinstance(ending, Done)
                else ending
            )
        if isinstance(self._interrupted, Error):
            return self._interrupted
        if done.stop_reason == "end_turn" and not self._line.outlet.allowance.has_substance:
            return self._interrupted or Error.of(AgentFailure(Cause.EMPTY_TURN))
        return done

    async def _failed(self, failure: AgentFailure) -> Done | Error:
        log.warning("turn_failed", run=self._run, cause=failure.cause, detail=str(failure)[:2000])
        if failure.cause in _FATAL:
            await self._keeper.stop(failed=True)
        return self._interrupted or await self._handover() or Error.of(failure)

    async def _handover(self) -> Done | None:
        is_stopping = await wait_for(self._context.stopping, SIGNAL_LAG)
        return _cancelled("handover") if is_stopping else None
