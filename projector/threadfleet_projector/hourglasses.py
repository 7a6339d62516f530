"""Marks the messages that wait in a session's queue. A mark that Discord refuses is left out."""

from contextlib import suppress
from urllib.parse import quote

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Event, RunQueued
from threadfleet_projector.courier import Courier, Rejected
from threadfleet_projector.discord_api import Request
from threadfleet_projector.ledger import Hourglass, Ledger

DELAY = 0.3


def note(ledger: Ledger, event: Event) -> None:
    if isinstance(event.payload, RunQueued):
        mark = Hourglass(to=event.to, message=event.payload.message, at=event.at + DELAY)
        ledger.hourglasses[event.run] = mark
    elif queued := ledger.hourglasses.get(event.run):
        queued.is_wanted = False
        if not queued.may_show:
            del ledger.hourglasses[event.run]


async def update(courier: Courier, run: str) -> None:
    mark = courier.ledger.hourglasses[run]
    to, mark.may_show = Conversation.parse(mark.to), True
    path = f"/channels/{to.id}/messages/{mark.message}/reactions/{quote('⏳')}/@me"
    with suppress(Rejected):
        await courier.send(to, Request("PUT" if mark.is_wanted else "DELETE", path), "optional")
    mark.is_shown = True
    if not mark.is_wanted:
        del courier.ledger.hourglasses[run]
