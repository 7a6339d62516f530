"""The one task in the fleet that works on a session: it drains the inbox, keeping its agent."""

import asyncio
import math
import time

from structlog.contextvars import bind_contextvars

from threadfleet_core.errors import ADVICE, AgentFailure, Cause
from threadfleet_core.events import Error, Notice
from threadfleet_core.logs import log
from threadfleet_core.records import Prompt, Session
from threadfleet_core.states import SessionState
from threadfleet_core.store.leases import Lease, Work
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_core.tasks import alongside, wait_for
from threadfleet_workers.backends.interface import Agent
from threadfleet_workers.context import Context
from threadfleet_workers.keeper import Keeper
from threadfleet_workers.line import Line
from threadfleet_workers.performers import Briefed, ChoreDoer, Performer
from threadfleet_workers.tools.callers import Caller
from threadfleet_workers.turn import SIGNAL_LAG, Turn

_ENDLESS_ASIDE = Notice(text=ADVICE[Cause.ENDLESS_OUTPUT].message)


class Actor:
    def __init__(self, context: Context, lease: Lease, session: Session) -> None:
        self.line: Line = Line(context, lease, session, lambda: self._keeper.cell)
        self.idle_since: float | None = None
        self.dismissed = False
        self._context, self._session = context, session
        self._keeper: Keeper = Keeper(context, lease, session, self.line)

    def dismiss(self) -> None:
        """Leave at the next chance. A running turn hands over only if the worker is stopping."""
        self.dismissed, self.idle_since = True, None
        self.line.changed()

    async def run(self) -> None:
        session = self._session
        bind_contextvars(session=session.id, backend=session.backend, thread=session.conversation)
        caller = Caller(session.id, self._keeper.cell, session.cwd, self.line.emit)
        try:
            with self._context.tools.admitting(caller) as self._keeper.tool_server:
                async with alongside(self.line.outlet.pump()):
                    await self._serve()
                    self.dismiss()
                    await self._save_and_stop()
                    await self.line.outlet.drain()
        finally:
            self.dismiss()
            try:
                await self._keeper.stop()
            finally:
                await self._keeper.snapshots.close()

    async def _save_and_stop(self) -> None:
        """Saved first too, since an agent that is slow to exit could use up a handover's time."""
        await self._keeper.snapshots.flush()
        await self.line.outlet.drain()
        await self._keeper.stop()
        await self._keeper.snapshots.flush()

    async def _serve(self) -> None:
        is_new = True
        while not self.dismissed:
            await self._keeper.look_after(self._session)
            if not await self._rest():
                return
            await self._await_capture()
            if self.dismissed:
                return
            agent = self._keeper.agent
            work = await self.line.take_work(ready_at=self._keeper.ready_at, idle=True)
            if work.run and work.prompt and (agent or work.prompt.chore):
                await self._play(work.run, work.prompt, agent)
            elif self._is_over(work):
                return
            elif work.pending or is_new:
                await self._prepare(work.pending)
                self.line.poke()
            elif work.suspended:
                return
            is_new = False

    async def _await_capture(self) -> None:
        if reading := self._keeper.snapshots.reading:
            reading.add_done_callback(self.line.changed)
            while not (reading.done() or self.dismissed):
                await self.line.wait(math.inf)

    async def _play(self, run: str, prompt: Prompt, agent: Agent | None) -> None:
        parts = self._context, self._session, self._keeper, self.line
        performer: Performer = ChoreDoer(self._context, self._keeper, self.line)
        if not prompt.chore:
            assert agent, "a prompt is started only for an agent that is ready"
            performer = Briefed(*parts, agent)
        await Turn(*parts, run).play(performer, prompt)

    def _is_over(self, work: Work) -> bool:
        """After a reset too: the next actor starts the new conversation."""
        return work.state is SessionState.CLOSED or work.epoch != self._session.epoch

    async def _prepare(self, waiting: str | None) -> None:
        latest = await self._context.store.sessions.find(self._session.id)
        if not latest or latest.epoch != self._session.epoch:
            self.dismiss()
            return
        self._session = latest
        preparing = asyncio.create_task(self._keeper.prepare(latest))
        preparing.add_done_callback(self.line.changed)
        try:
            while not preparing.done():
                if self.dismissed or (
                    self.line.has_news and self._is_over(await self.line.take_work())
                ):
                    self.dismiss()
                    return
                await self.line.wait(math.inf)
            await preparing
        except LeaseLost:
            raise
        except Exception as error:  # whatever it was, the person who is waiting must hear of it
            await self._report(error, waiting)
        finally:
            preparing.cancel()
            await asyncio.wait([preparing])

    async def _report(self, error: Exception, waiting: str | None) -> None:
        if isinstance(error, AgentFailure):
            log.warning("agent_start_failed", cause=error.cause, detail=str(error)[:2000])
            failure = error
        else:
            log.error("agent_start_failed", exc_info=error)
            failure = AgentFailure(Cause.START_FAILED)
            await self._keeper.stop(failed=True)
        if await wait_for(self._context.stopping, SIGNAL_LAG):
            self.dismiss()  # The signal killed it. The next worker starts it again.
            return
        await self.line.outlet.fail_start(waiting, Error.of(failure))

    async def _rest(self) -> bool:
        """Whether something happened before `runtime.ttl` ran out."""
        line, ttl, began = self.line, self._context.settings.runtime.ttl, time.monotonic()
        while not (line.has_news or self.dismissed):
            if self._keeper.agent and line.outlet.allowance.is_endless:
                await self._keeper.stop(failed=True)
                line.emit(_ENDLESS_ASIDE)
                return False
            if line.approvals.open and not self._keeper.agent:
                return False  # Nobody is left to hear the answers. Leaving withdraws the requests.
            last_active = max(began, line.outlet.last_heard)
            self.idle_since = None if line.approvals.open else last_active
            leave_at = math.inf if line.approvals.open else last_active + ttl
            if leave_at <= time.monotonic():
                return False
            await line.wait(leave_at)
            self.idle_since = None
            await self._keeper.look_after(self._session)
        return True
