"""Carries an agent's events to its session's stream, in order and in batches."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NoReturn

from threadfleet_core import masking
from threadfleet_core.events import Done, Error, Payload, PermissionRequest, Status, TextDelta
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.leases import Lease
from threadfleet_core.tasks import wait_for
from threadfleet_workers.allowance import Allowance

# Output between turns counts as finished after this much silence.
ASIDE_SILENCE = 2
# Joining copies the text, so a burst of small chunks would otherwise cost its length squared.
# Longer chunks are cut, so that a projector can take them a few messages at a time.
LONGEST_JOINED = 4000


@dataclass(slots=True)
class _Batch:
    run: str | None
    events: list[Payload] = field(default_factory=list)


class Outlet:
    def __init__(self, lease: Lease, settings: Settings) -> None:
        self.allowance = Allowance(settings.stream.max_output)
        self.last_heard = 0.0
        self.ending_follows = False
        """`finish` is about to be called, and will store what waits in the same step."""
        self._lease, self._settings = lease, settings
        self._run: str | None = None
        self._batches: deque[_Batch] = deque()
        self._streams: dict[str, masking.MaskedStream] = {}
        self._storing = asyncio.Lock()
        self._has_events, self._is_pressing = asyncio.Event(), asyncio.Event()

    def put(self, event: Payload) -> None:
        self.last_heard = time.monotonic()
        if not self._run and isinstance(event, Status):
            return  # Agents list their commands and options whenever they start.
        if not isinstance(event, TextDelta):
            if not isinstance(event, Status):
                self._release_text()
            self._admit(masking.known.mask(event))
            return
        if event.starts_message:
            self._release_text()
        if event.tag not in self._streams:
            self._streams[event.tag] = masking.MaskedStream(masking.known)
        text = self._streams[event.tag].feed(event.text)
        if text == event.text and len(text) <= LONGEST_JOINED:
            self._admit(event)
            return
        for at in range(0, len(text) or 1, LONGEST_JOINED):
            piece, is_first = text[at : at + LONGEST_JOINED], event.starts_message and not at
            self._admit(TextDelta(text=piece, tag=event.tag, starts_message=is_first))

    def _release_text(self) -> None:
        for tag, stream in self._streams.items():
            if text := stream.release():
                self._admit(TextDelta.model_validate({"text": text, "tag": tag}))

    def _admit(self, event: Payload) -> None:
        was_silent = not self.allowance.has_substance
        if admitted := self.allowance.admit(event):
            self._add(admitted)
            if (was_silent and self.allowance.has_substance) or isinstance(
                event, PermissionRequest
            ):
                self._is_pressing.set()

    def begin(self, run: str) -> None:
        self._end_aside()
        self._run, self.last_heard = run, time.monotonic()

    async def finish(self, ending: Done | Error, *, report: bool) -> bool:
        """As `Lease.finish`. With `report`, the run's last words go to the session's parent."""
        self._release_text()
        ending = masking.known.mask(ending)
        run, words = self._run, self.allowance.last_words
        assert run
        self._renew_allowance()
        is_ours = bool(self._batches) and self._batches[-1].run == run
        last = self._batches[-1] if is_ours else _Batch(run)
        if not is_ours:
            self._batches.append(last)
        # The last events go with the ending. What the agent says from now on is an aside.
        events, last.events, self._run = last.events, [], None
        self.ending_follows = False
        async with self._storing:
            while any(batch is last for batch in self._batches):
                await self._store_one()
            return await self._lease.finish(run, events, ending, words if report else None)

    async def fail_start(self, waiting: str | None, error: Error) -> None:
        async with self._storing:
            await self._lease.fail_start([], waiting, masking.known.mask(error))

    async def flush(self) -> None:
        async with self._storing:
            while self._batches:
                await self._store_one()

    async def drain(self) -> None:
        self._end_aside()
        await self.flush()

    async def pump(self) -> NoReturn:
        while True:
            await self._has_events.wait()
            self._has_events.clear()
            self._is_pressing.clear()
            if self.ending_follows:
                continue
            await self.flush()
            await wait_for(self._is_pressing, self._settings.store.flush_interval)
            await self._wait_out_aside()

    async def _wait_out_aside(self) -> None:
        # An agent that is past its allowance adds no events, but it is not silent.
        while not (self._run or self._has_events.is_set()) and self.allowance.has_substance:
            if (left := self.last_heard + ASIDE_SILENCE - time.monotonic()) > 0:
                await wait_for(self._has_events, left)
            else:
                self._end_aside()

    async def _store_one(self) -> None:
        batch = self._batches.popleft()
        if batch.events:
            await self._lease.append(batch.run, batch.events)

    def _add(self, event: Payload) -> None:
        last = self._batches[-1] if self._batches else None
        if (
            not last
            or last.run != self._run
            or len(last.events) >= self._settings.store.flush_events
        ):
            self._batches.append(last := _Batch(self._run))
            if len(self._batches) > 1:
                self._is_pressing.set()
        before = last.events[-1] if last.events else None
        if (
            isinstance(event, TextDelta)
            and isinstance(before, TextDelta)
            and event.tag == before.tag
            and not event.starts_message
            and len(before.text) < LONGEST_JOINED
        ):
            last.events[-1] = before.model_copy(update={"text": before.text + event.text})
        else:
            last.events.append(event)
        self._has_events.set()

    def _end_aside(self) -> None:
        if self._run:
            return
        self._release_text()
        had_output = self.allowance.has_substance
        self._renew_allowance()
        if had_output:
            self._add(Done())

    def _renew_allowance(self) -> None:
        self._streams.clear()
        for event in self.allowance.overflow():
            self._add(event)
        self.allowance = Allowance(self._settings.stream.max_output)
