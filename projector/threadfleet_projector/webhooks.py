"""Finds or makes the webhook through which an agent speaks in a conversation."""

import time
from typing import NamedTuple

from threadfleet_core.conversations import Conversation
from threadfleet_core.logs import log
from threadfleet_projector.courier import Courier, Rejected
from threadfleet_projector.discord_api import THREAD_TYPES, ErrorCode, Request

WEBHOOK_NAME = "Threadfleet"
REMEMBERED_FOR = 600


class Webhook(NamedTuple):
    id: str
    token: str
    query: dict[str, str]

    @property
    def path(self) -> str:
        return f"/webhooks/{self.id}/{self.token}"


class NoWebhook(Exception):
    """The bot may not manage webhooks there, or the channel has no room for another."""


class Webhooks:
    """Kept in memory, so that their tokens stay out of Redis. So are refusals, which risk a ban."""

    def __init__(self) -> None:
        self._known: dict[Conversation, tuple[float, Webhook | None]] = {}  # oldest first

    async def of(self, to: Conversation, courier: Courier) -> Webhook:
        known = self._known
        while known and known[oldest := next(iter(known))][0] < time.monotonic():
            del known[oldest]
        if to not in known:
            found = await _look_up(to, courier)
            known[to] = time.monotonic() + REMEMBERED_FOR, found
        if webhook := known[to][1]:
            return webhook
        raise NoWebhook

    def forget(self, to: Conversation) -> None:
        self._known.pop(to, None)


async def _look_up(to: Conversation, courier: Courier) -> Webhook | None:
    bot = await courier.bot_id(to)
    channel = await courier.send(to, Request("GET", f"/channels/{to.id}"))
    in_thread = channel["type"] in THREAD_TYPES
    path = f"/channels/{channel['parent_id'] if in_thread else to.id}/webhooks"

    async def list_ours() -> list[dict[str, str]]:
        listed = await courier.send(to, Request("GET", path))
        return [it for it in listed if it.get("token") and it.get("user", {}).get("id") == bot]

    try:
        if not (ours := await list_ours()):
            made = await courier.send(to, Request("POST", path, {"name": WEBHOOK_NAME}))
            ours = [made, *await list_ours()]
    except Rejected as rejection:
        if rejection.code == ErrorCode.UNKNOWN_CHANNEL:
            raise
        log.warning("webhook_unavailable", thread=str(to), reason=str(rejection))
        return None
    # Two projectors may each have made one. Both then use the older.
    oldest = min(ours, key=lambda each: int(each["id"]))
    return Webhook(oldest["id"], oldest["token"], {"thread_id": to.id} if in_thread else {})
