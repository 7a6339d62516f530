"""A worker's heartbeat. All its leases end at its one deadline, and it stops a little before."""

import asyncio
import os
import socket
import time
from typing import NoReturn

from threadfleet_core.keys import Key
from threadfleet_core.logs import log
from threadfleet_core.records import new_id
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_workers.context import Context
from threadfleet_workers.roster import Roster

BEATS_PER_LEASE = 5
TRUSTED_SHARE = 0.9


class Membership:
    def __init__(self, context: Context, roster: Roster) -> None:
        self.channel = Key.WORKER.under(context.store.prefix, context.name)
        self._context, self._roster = context, roster

    async def keep(self) -> NoReturn:
        worker = self._context.name
        while True:
            try:
                await self._stay(worker)
            except (LeaseLost, TimeoutError, StoreRefused):
                log.error("deadline_missed", worker=worker, sessions=len(self._roster))
            await self._roster.abort()
            await asyncio.sleep(0.1)
            worker = new_id("w")

    async def beat(self, worker: str, *, joining: bool = False) -> None:
        context = self._context
        info: dict[str, object] = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "channel": self.channel,
            "slots": context.settings.limits.sessions_per_worker,
            "busy": self._roster.busy,
        }
        for name, health in context.backends.health.items():
            info[f"backend:{name}"] = health.ok and health.detail
            info[f"broken:{name}"] = not health.ok and health.detail
        accepting = not context.stopping.is_set()
        await context.store.leases.heartbeat(worker, info, joining=joining, accepting=accepting)

    async def _stay(self, worker: str) -> NoReturn:
        lease = self._context.settings.recovery.lease
        deadline = None
        while True:
            asked_at = time.monotonic()  # A slow reply must not buy us extra time.
            async with asyncio.timeout(deadline and deadline - asked_at):
                await self.beat(worker, joining=deadline is None)
            if deadline is None and time.monotonic() - asked_at > lease / BEATS_PER_LEASE:
                continue  # Redis was away while we asked to join, so that moment says nothing.
            if deadline is None:
                self._roster.worker = worker
                log.info("worker_joined", worker=worker)
            deadline = asked_at + lease * TRUSTED_SHARE
            self._roster.abandon_stuck()
            await asyncio.sleep(lease / BEATS_PER_LEASE)
