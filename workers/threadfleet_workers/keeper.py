"""Keeps one session's agent running: started, resumed, set up as chosen, and finally gone."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from psutil import Process

from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.events import Notice
from threadfleet_core.logs import log
from threadfleet_core.policy import EFFORT_OPTIONS
from threadfleet_core.records import Offer, Session
from threadfleet_core.store.leases import Lease
from threadfleet_core.tasks import backoff
from threadfleet_workers.backends.interface import CLOSE_PATIENCE, Agent, Backend
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.launch import agent_settings, prepare_launch, redact
from threadfleet_workers.line import Line
from threadfleet_workers.processes import Mark, find_marked, kill_marked
from threadfleet_workers.snapshots import Snapshots
from threadfleet_workers.workspaces import Workspace

LONGEST_BACKOFF = 10
_NOTHING_SAVED = Notice(
    text="The agent had saved nothing of its first turn, so it starts from your next message."
)


@contextmanager
def _folder_trouble() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise AgentFailure(Cause.WORKSPACE_FAILED, hint=str(refusal)) from refusal
    except OSError as error:
        raise AgentFailure(Cause.WORKSPACE_FAILED, str(error), hint=f"{error.strerror}.") from error


async def _close(agent: Agent) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(agent.close(), CLOSE_PATIENCE)


class Keeper:
    def __init__(self, context: Context, lease: Lease, session: Session, listener: Line) -> None:
        self.agent: Agent | None = None
        self.failures = 0
        """Starts and turns in a row that have ended with the agent gone."""
        self.is_briefed = session.progress == "answered"
        """The conversation has had its project's instructions."""
        self.tool_server: dict[str, Any] = {}
        self._context, self._lease, self._listener = context, lease, listener
        self._mark = Mark(context.name, lease.session, lease.fence)
        self.cell = Cell(context, session, self._mark)
        self.workspace = Workspace(context, session, self.cell, listener.emit)
        self.snapshots = Snapshots(context, session, listener, self.cell, self.workspace)
        self._has_moved_in = self._launched = False
        self._revision: int | None = None
        self._applied: dict[str, str] = {}
        self._published: tuple[Offer, ...] = ()

    @property
    def ready_at(self) -> int | None:
        """The revision of the session that the agent is set up for."""
        is_ready = self.agent and self.agent.alive and self.snapshots.is_open
        return self._revision if is_ready else None

    async def prepare(self, session: Session) -> None:
        settings = agent_settings(self._context, session)
        await self.snapshots.settled()
        if self.agent and not (self.agent.alive and self.snapshots.is_open):
            await self.stop()
        if self.failures and not self.agent:
            await asyncio.sleep(backoff(self.failures, first=0.1, longest=LONGEST_BACKOFF))
        if not self.agent:
            await self.move_in()
        project = self._context.settings.projects.get(session.project)
        model = {"model": project.model} if project and project.model else {}
        try:
            async with asyncio.timeout(settings.start_timeout):
                agent = self.agent = self.agent or await self._start(session)
                await self._apply(agent, session, settings.options | model | session.options)
        except TimeoutError:
            was_resuming = not self.agent and session.progress == "answered"
            await self.stop(failed=True)
            cause = Cause.RESUME_FAILED if was_resuming else Cause.START_FAILED
            hint = f"It took longer than `agents.{session.agent}.start_timeout`."
            raise AgentFailure(cause, hint=hint) from None
        except AgentFailure as failure:
            if failure.cause is not Cause.OPTION_REFUSED:
                await self.stop(failed=True)
            if failure.cause in (Cause.BACKEND_MISSING, Cause.BACKEND_DOWN):
                await self._context.backends.recheck(session.backend, has_worked=False)
            raise
        await self._context.backends.recheck(session.backend, has_worked=True)
        await self._publish(agent, session)
        self._revision = session.revision

    async def move_in(self) -> None:
        """Make the session's folders ready, and ours alone."""
        if self.agent and not self.snapshots.is_open:  # An undo failed, so they are restored.
            await self.stop()
        if self._mark.fence > 1 and not self._has_moved_in:
            await asyncio.to_thread(kill_marked, self._is_predecessor)
        self._has_moved_in = self._launched = True
        with _folder_trouble():
            await asyncio.to_thread(self.cell.prepare)
            await self.snapshots.open()
            await self.workspace.prepare()
        self.snapshots.opened()

    async def look_after(self, session: Session) -> None:
        """Between turns: clear up after an agent that has exited, or store its new offers."""
        if self.agent and not self.agent.alive:
            await self.stop(failed=True)
        elif self.ready_at is not None and self.agent and self.agent.offers != self._published:
            await self._publish(self.agent, session)

    async def stop(self, *, failed: bool = False) -> None:
        """An agent that has failed gets no time to exit by itself."""
        self.failures += failed
        agent, self.agent, self._revision, self._applied = self.agent, None, None, {}
        if not self._launched:
            return
        async with AsyncExitStack() as steps:  # last first, and each even if we are cancelled
            tree: set[Process] = set()
            steps.push_async_callback(asyncio.to_thread, kill_marked, self._mark.__eq__, tree)
            if agent:
                steps.push_async_callback(_close, agent)
            if failed:
                await asyncio.to_thread(kill_marked, self._mark.__eq__)
            else:
                # Look first: once the agent has gone, an unmarked child cannot be traced to it.
                tree |= await asyncio.to_thread(find_marked, self._mark.__eq__)
        self._launched = False
        self.snapshots.agent_stopped()
        log.info("agent_stopped", reason="failure" if failed else "no longer needed")

    async def _start(self, session: Session) -> Agent:
        backend = self._backend(session)
        with _folder_trouble():
            launch = await asyncio.to_thread(prepare_launch, self._context, session, self.cell)
        launch = replace(launch, mcp_servers=(self.tool_server, *launch.mcp_servers))
        command = agent_settings(self._context, session).command
        log.info("agent_launched", command=redact(command), resumes=launch.resume)
        try:
            return await backend.ensure_session(launch, self._listener)
        except AgentFailure as failure:
            if failure.cause is not Cause.RESUME_FAILED or session.progress == "answered":
                raise
        self._listener.emit(_NOTHING_SAVED)
        return await backend.ensure_session(replace(launch, resume=None), self._listener)

    async def _apply(self, agent: Agent, session: Session, options: dict[str, str]) -> None:
        # The model goes first, since it decides which values the other options have.
        for key, value in sorted(options.items(), key=lambda option: option[0] != "model"):
            current = next((offer.current for offer in agent.offers if offer.key == key), None)
            if current is None and key in EFFORT_OPTIONS:
                continue  # Not every model has one, and no choice could clear it.
            if self._applied.get(key) != value or current != value:
                try:
                    await agent.set_option(key, value)
                except AgentFailure:
                    await self._publish(agent, session)  # so that people can choose again
                    raise
                self._applied[key] = value

    async def _publish(self, agent: Agent, session: Session) -> None:
        self._published = agent.offers
        await self._lease.agent_ready(
            epoch=session.epoch,
            agent_session=agent.agent_session,
            backend_session=agent.backend_session,
            offers=agent.offers,
            max_age=self._backend(session).max_age,
        )

    def _backend(self, session: Session) -> Backend:
        return self._context.backends.require(session.backend)

    def _is_predecessor(self, mark: Mark) -> bool:
        """An agent of a frozen or dead worker on this machine, in the folders that are now ours."""
        return mark.session == self._mark.session and mark.fence < self._mark.fence
