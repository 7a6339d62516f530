"""An actor's connection to the outside: what its agent says, and word that something changed."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from threadfleet_core.events import CancelReason, Payload, PermissionRequest, ToolCall
from threadfleet_core.records import Session
from threadfleet_core.store.leases import Lease, Work
from threadfleet_core.tasks import wait_for
from threadfleet_workers.approvals import Answer, Approvals
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.outlet import Outlet

# An actor comes round at least this often, so one that does not is known to be stuck.
LONGEST_WAIT = 30


class Cancel(NamedTuple):
    run: str
    reason: CancelReason


class Line:
    def __init__(
        self, context: Context, lease: Lease, session: Session, cell: Callable[[], Cell]
    ) -> None:
        self.lease = lease
        self.outlet = Outlet(lease, context.settings)
        self.approvals = Approvals(context, self.outlet, session, cell)
        self.has_news = True
        """The store has changed since we last read it."""
        self.cancel: Cancel | None = None
        """The latest that a poke has told of."""
        self.used_tools = False
        """In this turn. If not, the files are as they were."""
        self.tool_events = 0
        self.last_round = time.monotonic()
        self._stirred = asyncio.Event()

    def emit(self, event: Payload) -> None:
        if isinstance(event, ToolCall):
            self.used_tools = True
            self.tool_events += 1
        self.outlet.put(event)
        if self.outlet.allowance.is_endless:
            self.changed()

    def heard(self) -> None:
        self.outlet.last_heard = time.monotonic()

    def ask(self, request: PermissionRequest) -> Answer:
        self.changed()
        answer = self.approvals.ask(request)
        answer.add_done_callback(self.changed)  # The agent may withdraw it.
        return answer

    def changed(self, *_: object) -> None:
        self._stirred.set()

    def poke(self, cancel: Cancel | None = None) -> None:
        self.has_news, self.cancel = True, cancel or self.cancel
        self.changed()

    async def take_work(self, *, ready_at: int | None = None, idle: bool = False) -> Work:
        self.has_news, self.last_round = False, time.monotonic()
        work = await self.lease.take_work(
            ready_at=ready_at, idle=idle, approvals=self.approvals.open
        )
        self.approvals.grants = work.grants
        self.approvals.resolve(work.decisions)
        return work

    async def wait(self, until: float) -> None:
        """Until that moment, or until anything happens."""
        until = min(until, self.approvals.next_expiry)
        await wait_for(self._stirred, min(until - time.monotonic(), LONGEST_WAIT))
        self._stirred.clear()
        self.last_round = time.monotonic()
        if self.approvals.next_expiry <= self.last_round:
            await self.approvals.expire_overdue()
            self.has_news = True
