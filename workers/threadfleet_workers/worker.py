"""The `worker` process."""

import asyncio
from contextlib import suppress
from typing import cast

from threadfleet_core import tools
from threadfleet_core.errors import SetupError
from threadfleet_core.events import CancelReason
from threadfleet_core.logs import log
from threadfleet_core.records import new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import environment
from threadfleet_core.store import Store
from threadfleet_core.store.operations import Operations
from threadfleet_core.store.presence import stay_present
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_core.tasks import Tasks, alongside
from threadfleet_core.upkeep import keep_up
from threadfleet_workers import confinement
from threadfleet_workers.activations import Activations
from threadfleet_workers.backends.registry import Registry
from threadfleet_workers.capacity import sized_to_memory
from threadfleet_workers.context import Context
from threadfleet_workers.guard import guarding
from threadfleet_workers.line import Cancel
from threadfleet_workers.membership import Membership
from threadfleet_workers.roster import Roster
from threadfleet_workers.snapshots import sweep_folders

# After the grace: time for cut turns to stop and be stored.
HANDOVER_TIME = 2.8
LEAVE_TIME = 0.3


async def serve(settings: Settings, store: Store, stopping: asyncio.Event) -> None:
    confinement.check(settings)
    context = Context(new_id("w"), sized_to_memory(settings), store, Registry(), environment())
    async with guarding(context.name), alongside(_pass_on(stopping, context.stopping)):
        try:
            await Worker(context).run()
        finally:
            await context.backends.close()
    if not stopping.is_set():  # If we exited, the platform would start a worker in our place.
        log.info("drained")
        async with alongside(stay_present(store.scripts, settings.recovery.lease, "drained")):
            await stopping.wait()


async def _pass_on(signalled: asyncio.Event, stopping: asyncio.Event) -> None:
    await signalled.wait()
    stopping.set()


class Worker:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._roster = Roster(context)
        self._membership = Membership(context, self._roster)
        self._activations = Activations(context, self._roster)
        self._errands = Tasks()

    async def run(self) -> None:
        context, store = self._context, self._context.store
        await self._check_backend(context.settings.backend)
        tools.find_node()  # Asked once now, or each of the first agents would run it at once.
        async with alongside(
            store.listen(self._membership.channel, self._on_message, self._on_subscribed),
            self._membership.keep(),
            self._activations.poll(),
            keep_up(store),
            sweep_folders(context),
            context.tools.serve(context.settings, store),
        ):
            if count := context.settings.recovery.wake_at_start:
                self._errands.start(store.leases.wake_recent(count))
            await context.stopping.wait()
            await self._hand_over()
        await self._errands.finish()
        await self._activations.close()

    async def _check_backend(self, name: str) -> None:
        backends = self._context.backends
        if not backends.get(name):
            known = ", ".join(backends.names())
            raise SetupError(
                f"The setting backend = {name!r} names no backend. Choose from: {known}."
            )
        health = await backends.check(name)
        if not health.ok:
            raise SetupError(f"The backend {name} cannot work: {health.detail}")

    async def _hand_over(self) -> None:
        log.info("handing_over", sessions=len(self._roster))
        if worker := self._roster.worker:
            self._errands.start(self._stop_accepting(worker))
        await self._roster.hand_over(self._context.settings.recovery.grace + HANDOVER_TIME)
        if worker := self._roster.worker:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._context.store.leases.leave(worker), LEAVE_TIME)

    async def _stop_accepting(self, worker: str) -> None:
        with suppress(LeaseLost):
            await self._membership.beat(worker)

    def _on_message(self, message: str) -> None:
        match message.split():
            case ["poke", session]:
                self._roster.poke(session)
            case ["poke", session, run, reason]:
                self._roster.poke(session, Cancel(run, cast(CancelReason, reason)))
            case ["job"]:
                self._activations.offer()
            case ["drain"]:
                self._context.stopping.set()

    def _on_subscribed(self) -> None:
        self._activations.offer()  # One may have been announced while we could not hear.
        self._errands.start(self._roster.recheck())
        self._errands.start(self._recheck_drain())

    async def _recheck_drain(self) -> None:
        worker = self._roster.worker
        if worker and await Operations(self._context.store.scripts).is_draining(worker):
            self._context.stopping.set()
