"""A worker's actors: who gets a slot, who gives one up, and who has stopped responding."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from threadfleet_core.logs import log
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_core.tasks import Tasks, wait_for
from threadfleet_workers.actor import Actor
from threadfleet_workers.context import Context
from threadfleet_workers.line import LONGEST_WAIT, Cancel

STUCK_AFTER = 3 * LONGEST_WAIT
# How long a job waits for the actor before it, of the same session or of an evicted one, to go.
VACATE_PATIENCE = 3
# Keeps a fault that repeats from spinning between workers.
CRASH_PAUSE = 1


@dataclass
class _Slot:
    actor: Actor | None = None
    task: asyncio.Task[object] | None = None
    vacated: asyncio.Event = field(default_factory=asyncio.Event)


class Roster:
    def __init__(self, context: Context) -> None:
        self.worker: str | None = None
        """Our id in the fleet, while we have one."""
        self._context = context
        self._slots: dict[str, _Slot] = {}
        self._actors, self._releases = Tasks(), Tasks()

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def busy(self) -> int:
        return sum(
            not (slot.actor and (slot.actor.idle_since or slot.actor.dismissed))
            for slot in self._slots.values()
        )

    @property
    def room(self) -> int:
        """Sessions that we could take now, by evicting idle ones if need be."""
        if not self.worker or self._context.stopping.is_set():
            return 0
        return self._context.settings.limits.sessions_per_worker - self.busy

    async def activate(self, session: str, job: str) -> bool:
        """Be the session's actor until it leaves. False means that the job should be put back."""
        if earlier := self._slots.get(session):
            await wait_for(earlier.vacated, VACATE_PATIENCE)
        if session in self._slots or self.room <= 0 or not (worker := self.worker):
            return False
        slot = self._slots[session] = _Slot()
        slot.task = self._actors.start(self._act(slot, session, job, worker))
        try:
            await asyncio.wait([slot.task])
            await self._release(slot, session, worker)
        finally:
            self._vacate(session, slot)
        return slot.actor is not None

    def poke(self, session: str, cancel: Cancel | None = None) -> None:
        if slot := self._slots.get(session):
            if slot.actor:
                slot.actor.line.poke(cancel)
        elif self.worker:
            # A failover can bring back a lease that we had given up.
            self._releases.start(self._context.store.leases.release(session, worker=self.worker))

    async def recheck(self) -> None:
        """Make up for any pokes that were missed."""
        held = await self._context.store.leases.held_by(self.worker) if self.worker else []
        for session in {*held, *self._slots}:
            self.poke(session)

    def abandon_stuck(self) -> None:
        for session, slot in list(self._slots.items()):
            if (
                slot.actor
                and slot.task
                and time.monotonic() - slot.actor.line.last_round > STUCK_AFTER
            ):
                log.error("actor_restarted", session=session, reason="stuck")
                slot.task.cancel()
                self._vacate(session, slot)
                self.poke(session)

    async def hand_over(self, timeout: float) -> None:
        for slot in self._slots.values():
            if slot.actor:
                slot.actor.dismiss()
        await self._actors.finish(timeout)

    async def abort(self) -> None:
        """Our leases are gone: stop every agent now."""
        self.worker = None
        await self._actors.finish()

    async def _act(self, slot: _Slot, session: str, job: str, worker: str) -> None:
        store = self._context.store
        try:
            await self._evict_if_full()
            lease = await store.leases.acquire(session, job=job, worker=worker)
            record = lease and await store.sessions.find(session)
            if lease and record and not self._context.stopping.is_set():
                slot.actor = Actor(self._context, lease, record)
                await slot.actor.run()
        except* LeaseLost:
            log.warning("lease_lost", session=session)
        except* Exception:
            log.exception("actor_restarted", session=session, reason="crashed")
            await asyncio.sleep(CRASH_PAUSE)

    async def _release(self, slot: _Slot, session: str, worker: str) -> None:
        """Until Redis takes it: while the lease has a run, no new prompt would remind us."""
        while self._slots.get(session) is slot:  # else we gave up on it, and may have a new lease
            with suppress(StoreRefused):
                await self._context.store.leases.release(session, worker=worker)
                return
            await asyncio.sleep(CRASH_PAUSE)

    async def _evict_if_full(self) -> None:
        staying = [
            slot for slot in self._slots.values() if not (slot.actor and slot.actor.dismissed)
        ]
        if len(staying) <= self._context.settings.limits.sessions_per_worker:
            return
        idle = {
            slot.actor.idle_since: slot for slot in staying if slot.actor and slot.actor.idle_since
        }
        if idle:
            longest_idle = idle[min(idle)]
            assert longest_idle.actor
            longest_idle.actor.dismiss()
            await wait_for(longest_idle.vacated, VACATE_PATIENCE)

    def _vacate(self, session: str, slot: _Slot) -> None:
        if self._slots.get(session) is slot:
            del self._slots[session]
        slot.vacated.set()
