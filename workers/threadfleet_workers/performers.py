"""Who carries out a run: the agent, once it has been briefed, or the workspace, for a chore."""

import asyncio
from collections.abc import Awaitable
from typing import Protocol, TypeVar

from threadfleet_core.events import Done, Notice
from threadfleet_core.records import Prompt, Session
from threadfleet_workers.backends.interface import Agent
from threadfleet_workers.briefing import brief, introduce
from threadfleet_workers.context import Context
from threadfleet_workers.forks import fork
from threadfleet_workers.keeper import Keeper
from threadfleet_workers.line import Line

T = TypeVar("T")
CANCELLED = Done(stop_reason="cancelled", unsent=True)
UNDONE = Prompt(
    text="The person has undone the file changes of your latest turn that made any. The files are "
    "as they were before it. Do not make them again unasked. Acknowledge in one sentence."
)


class Performer(Protocol):
    async def run_turn(self, run: str, prompt: Prompt) -> Done: ...

    async def cancel(self, run: str, reason: str) -> None: ...

    async def steer(self, run: str, prompt: Prompt) -> bool: ...


class _Interruptible:
    """Work of our own, which a cancel simply ends."""

    _work: asyncio.Future[object] | None = None

    async def _unless_cancelled(self, work: Awaitable[T]) -> asyncio.Future[T]:
        self._work = task = asyncio.ensure_future(work)  # type: ignore[assignment]
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return task

    async def cancel(self, run: str, reason: str) -> None:
        if self._work:
            self._work.cancel()


class Briefed(_Interruptible):
    def __init__(
        self, context: Context, session: Session, keeper: Keeper, line: Line, agent: Agent
    ) -> None:
        self._context, self._session, self._keeper, self._line = context, session, keeper, line
        self._agent = agent

    async def run_turn(self, run: str, prompt: Prompt) -> Done:
        keeper, line = self._keeper, self._line
        if prompt.uploads:
            from threadfleet_workers.uploads import receive  # it brings an HTTP client along

            fetched = await self._unless_cancelled(
                receive(self._context.settings, keeper.cell.given, prompt, self._agent.sees_images)
            )
            if fetched.cancelled():
                return CANCELLED
            prompt = fetched.result()
        is_command = prompt.text.startswith("/") and not prompt.speaker
        is_first = not (keeper.is_briefed or is_command)
        keeper.is_briefed |= is_first
        line.used_tools = False
        done = await self._agent.run_turn(
            run, brief(self._context, self._session, prompt, is_first)
        )
        if line.used_tools and done.stop_reason != "cancelled":
            return done.model_copy(update={"changes": await keeper.workspace.changes()})
        return done

    async def cancel(self, run: str, reason: str) -> None:
        await super().cancel(run, reason)
        await self._agent.cancel(run, reason)

    async def steer(self, run: str, prompt: Prompt) -> bool:
        return await self._agent.steer(run, introduce(prompt))


class ChoreDoer(_Interruptible):
    _is_undo = False

    def __init__(self, context: Context, keeper: Keeper, line: Line) -> None:
        self._context, self._keeper, self._line = context, keeper, line

    async def run_turn(self, run: str, prompt: Prompt) -> Done:
        self._is_undo = prompt.chore == "undo"
        done = await self._unless_cancelled(self._do(prompt))
        if done.cancelled():
            return CANCELLED
        if follow_up := done.result():
            await self._line.lease.follow_up(run, follow_up)
        return Done()

    async def cancel(self, run: str, reason: str) -> None:
        """An undo goes through once begun, so it must be allowed to say so."""
        if not (self._is_undo and reason == "requested"):
            await super().cancel(run, reason)

    async def steer(self, run: str, prompt: Prompt) -> bool:
        return False

    async def _do(self, chore: Prompt) -> Prompt | None:
        keeper, line = self._keeper, self._line
        await keeper.move_in()
        if chore.chore == "fork":
            line.emit(await fork(self._context, keeper, line.lease.session, chore))
        elif chore.chore != "undo":
            return await keeper.workspace.do(chore)
        elif await keeper.snapshots.undo():
            line.emit(Notice(text="The files are back as they were before that turn."))
            return UNDONE
        else:
            line.emit(Notice(text="There is no earlier state of the files to go back to."))
        return None
