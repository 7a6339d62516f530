"""One claim on one session: fold its events into posts, send them, acknowledge, and let go."""

import asyncio
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from structlog.contextvars import bind_contextvars

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Event, Repair, RunStarted, TextDelta, ThreadRequested
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.deliveries import Claim, Rest
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_projector import hourglasses
from threadfleet_projector.courier import Courier, Later, Rejected
from threadfleet_projector.discord_api import DiscordApi, Request, Unanswered
from threadfleet_projector.ledger import Ledger, Opening
from threadfleet_projector.rendering import render
from threadfleet_projector.schedule import Step, steps
from threadfleet_projector.setbacks import Setbacks
from threadfleet_projector.threads import open_thread
from threadfleet_projector.webhooks import Webhooks
from threadfleet_projector.writer import Writer

# With this many messages unsent, further events wait, since each request saves the whole outbox.
FULL_OUTBOX = 25
FOLD_CHARS = 8000
TYPING_DELAY, TYPING_LASTS = 0.3, 8


@dataclass(frozen=True)
class Context:
    """What all of one projector's deliveries share."""

    settings: Settings
    store: Store
    apis: Mapping[str, DiscordApi]
    stopping: asyncio.Event
    webhooks: Webhooks = field(default_factory=Webhooks)


async def deliver(context: Context, claim: Claim) -> None:
    """If this fails, the claim runs out and the session is tried again."""
    bind_contextvars(session=claim.session)
    await _Delivery(context, claim).run()


class _Delivery:
    def __init__(self, context: Context, claim: Claim) -> None:
        self._context, self._claim = context, claim
        self._ledger = Ledger.model_validate_json(claim.saved_state or "{}")
        self._courier = Courier(claim, self._ledger, context.apis, context.settings)
        self._writer = Writer(self._courier, context.webhooks)
        self._setbacks = Setbacks(self._courier, context.store)
        self._unfolded = deque[Event]()
        # For what an earlier claim left unsent, only the newest event's time is still known.
        self._unsent_since = int(claim.folded.partition("-")[0]) / 1000

    async def run(self) -> None:
        ledger = self._ledger
        if ledger.in_flight:
            log.warning("delivery_taken_over", key=ledger.in_flight)
            self._writer.lose_track(ledger.in_flight, taken_over=True)
            ledger.in_flight = ""
        try:
            while True:
                self._fold()
                if step := self._due_step():
                    await self._attempt(step)
                if not await self._settle():
                    return
        except LeaseLost:
            log.warning("claim_lost")
            await self._ask_for_repair()

    @property
    def _has_room(self) -> bool:
        return not self._ledger.opening and len(self._ledger.outbox) < FULL_OUTBOX

    def _fold(self) -> None:
        self._unfolded += self._claim.events
        while self._unfolded and self._has_room:
            if shown := self._take_events():
                self._render(shown)

    def _take_events(self) -> list[Event]:
        """The next few messages' worth. Those that are about delivery itself take effect here."""
        ledger, text = self._ledger, 0
        shown: list[Event] = []
        while self._unfolded and text < FOLD_CHARS:
            event = self._unfolded.popleft()
            self._claim.folded = event.id
            if isinstance(event.payload, ThreadRequested):
                ledger.opening = Opening(channel=event.to, request=event.payload)
                break  # What follows is for that thread, and waits until it exists.
            hourglasses.note(ledger, event)
            if isinstance(event.payload, Repair):
                ledger.repair(event.payload, event.to)
            else:
                shown.append(event if event.to else replace(event, to=ledger.thread))
            if isinstance(event.payload, RunStarted):
                ledger.typing_at = event.at + TYPING_DELAY
            elif isinstance(event.payload, TextDelta):
                text += len(event.payload.text)
        return shown

    def _render(self, events: list[Event]) -> None:
        ledger, claim = self._ledger, self._claim
        if not ledger.outbox:
            output = (it for it in events if not isinstance(it.payload, RunStarted))
            self._unsent_since = next(output, events[0]).at
        stream = self._context.settings.stream.at(claim.verbosity)
        for post in render(ledger.render, events, session=claim.session, settings=stream):
            ledger.add(post)

    def _due_step(self) -> Step | None:
        now = self._claim.now()
        return next((step for step in steps(self._ledger) if step.at <= now), None)

    async def _attempt(self, step: Step) -> None:
        if step.kind in ("write", "type"):  # a message shows that the agent is at work, too
            self._ledger.typing_at = self._claim.now() + TYPING_LASTS
        try:
            await self._perform(step)
        except (Later, Rejected, Unanswered) as setback:
            await self._setbacks.note(step, setback)
        else:
            self._setbacks.clear(step)

    async def _perform(self, step: Step) -> None:
        ledger, courier = self._ledger, self._courier
        if step.kind == "rewrite":
            ledger.contested[step.subject].rewrite_at = None
            ledger.rewrite(step.subject)
            return
        to = Conversation.parse(step.to)
        if step.kind == "write":
            await self._writer.write(ledger.outbox[step.subject], step.priority)
            log.debug("delivered", took_ms=round((self._claim.now() - self._unsent_since) * 1000))
        elif step.kind == "type":
            await courier.send(to, Request("POST", f"/channels/{to.id}/typing"), step.priority)
        elif step.kind == "mark":
            await hourglasses.update(courier, step.subject)
        elif step.kind == "delete":
            await self._writer.delete_stray(step.subject)
        elif ledger.opening:
            await open_thread(ledger.opening, self._context.store, courier, self._writer)

    async def _settle(self) -> bool:
        """Checkpoint last: dying before it leaves a send to reconcile; the reverse loses one."""
        ledger, now = self._ledger, self._claim.now()
        due = min((step.at for step in steps(ledger)), default=None)
        stopping = self._context.stopping.is_set()
        rest = None
        if stopping:
            rest = Rest(now, 0)
        elif (due is None or due > now) and not (self._unfolded and self._has_room):
            # Progress that cannot be shown before then need not wake a projector sooner.
            rest = Rest(due, due if due and ledger.outbox else ledger.quiet_until)
        holding = await self._claim.settle(
            ledger.model_dump_json(exclude_defaults=True),
            shown=not (ledger.outbox or ledger.opening),
            read=self._has_room and not (self._unfolded or stopping),
            rest=rest,
        )
        self._writer.last_write = None
        return holding

    async def _ask_for_repair(self) -> None:
        if self._writer.last_write:
            to, repair = self._writer.last_write
            idem = f"repair:{self._claim.token}:{self._claim.session}"
            await self._context.store.sessions.announce(idem, self._claim.session, repair, to)
