"""The ways to post a message, each with its way to find one that may have been posted."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from threadfleet_core.conversations import Conversation
from threadfleet_core.store.deliveries import Priority
from threadfleet_projector.courier import Courier
from threadfleet_projector.discord_api import Request
from threadfleet_projector.rendering import Body

Json = dict[str, Any]

SUPPRESS_EMBEDS = 1 << 2
DISCORD_EPOCH = 1_420_070_400
CLOCK_SKEW = 60
HISTORY_PAGE = 100
WEBHOOK_NAME = "Threadfleet"
_THREAD_TYPES = (10, 11, 12)


def message_json(body: Body) -> Json:
    """On every write: an edit forgets which mentions the original allowed."""
    return {
        "content": body.content,
        "components": body.components,
        "allowed_mentions": {"parse": [], "users": list(body.notify)},
        "flags": SUPPRESS_EMBEDS,  # a preview would fetch whatever address an agent writes
    }


def snowflake_at(seconds: float) -> int:
    return int((seconds - DISCORD_EPOCH) * 1000) << 22


class Voice(ABC):
    deduplicates = False
    """Whether Discord drops a prompt repeat of a create."""

    def __init__(self, courier: Courier, to: Conversation) -> None:
        self._courier, self._to = courier, to

    async def create(self, body: Body, nonce: str, priority: Priority) -> str:
        request = await self._creation(body, nonce)
        created = await self._courier.send(self._to, request, priority, creates=True, writes=True)
        return str(created["id"])

    async def edit(self, message: str, body: Body, priority: Priority) -> None:
        request = await self._edition(message, body)
        await self._courier.send(self._to, request, priority, writes=True)

    @abstractmethod
    async def find(self, since: float) -> str | None:
        """The message of a create that was first tried at that time, if it was posted."""

    @abstractmethod
    async def _creation(self, body: Body, nonce: str) -> Request: ...

    async def _edition(self, message: str, body: Body) -> Request:
        return Request("PATCH", f"/channels/{self._to.id}/messages/{message}", message_json(body))

    def _known_until(self, since: float) -> int:
        """All that we made here up to this id is accounted for, and only one create is in doubt."""
        return max(int(self._courier.last_message or 0), snowflake_at(since - CLOCK_SKEW))

    async def _search_history(self, since: float, is_ours: Callable[[Json], bool]) -> str | None:
        after = snowflake_at(since - CLOCK_SKEW)
        while True:
            query = {"after": str(after), "limit": str(HISTORY_PAGE)}
            request = Request("GET", f"/channels/{self._to.id}/messages", query=query)
            page = await self._courier.send(self._to, request, creates=True)
            ours = [int(message["id"]) for message in page if is_ours(message)]
            if unaccounted := [each for each in ours if each > self._known_until(since)]:
                return str(min(unaccounted))
            if len(page) < HISTORY_PAGE:
                return None
            after = max(int(message["id"]) for message in page)


class BotVoice(Voice):
    deduplicates = True

    async def find(self, since: float) -> str | None:
        bot = await self._courier.bot_id(self._to)

        def is_ours(message: Json) -> bool:
            # The gateway posts as the bot too, but only replies and answers to interactions.
            is_plain = message["type"] == 0 and not message.get("webhook_id")
            return is_plain and message["author"]["id"] == bot

        return await self._search_history(since, is_ours)

    async def _creation(self, body: Body, nonce: str) -> Request:
        json = message_json(body) | {"nonce": nonce, "enforce_nonce": True}
        return Request("POST", f"/channels/{self._to.id}/messages", json, body.files)


class ForumVoice(Voice):
    """A forum has no messages of its own: a post is a thread and its first message at once."""

    def __init__(self, courier: Courier, to: Conversation, title: str) -> None:
        super().__init__(courier, to)
        self._title = title

    async def find(self, since: float) -> str | None:
        bot = await self._courier.bot_id(self._to)
        request = Request("GET", f"/guilds/{self._courier.claim.guild}/threads/active")
        active = await self._courier.send(self._to, request, creates=True)
        ours = (
            int(thread["id"])
            for thread in active["threads"]
            if (thread["parent_id"], thread["owner_id"]) == (self._to.id, bot)
        )
        found = min((each for each in ours if each > self._known_until(since)), default=None)
        return str(found) if found else None

    async def _creation(self, body: Body, nonce: str) -> Request:
        json = {"name": self._title, "message": message_json(body)}
        return Request("POST", f"/channels/{self._to.id}/threads", json)


class Webhook(NamedTuple):
    id: str
    token: str
    query: dict[str, str]


class WebhookVoice(Voice):
    """Posts under the agent's own name. `known` caches webhooks, whose tokens stay out of Redis."""

    def __init__(
        self, courier: Courier, to: Conversation, known: dict[Conversation, Webhook]
    ) -> None:
        super().__init__(courier, to)
        self._known = known

    async def webhook(self) -> Webhook:
        if self._to not in self._known:
            self._known[self._to] = await self._look_up()
        return self._known[self._to]

    async def find(self, since: float) -> str | None:
        webhook = await self.webhook()
        return await self._search_history(since, lambda it: it.get("webhook_id") == webhook.id)

    async def _creation(self, body: Body, nonce: str) -> Request:
        webhook, name = await self.webhook(), self._courier.claim.agent
        agent = self._courier.settings.agents.get(name)
        name = re.sub("(?i)discord|clyde", "agent", (agent and agent.title) or name)[:80]
        json = message_json(body) | {"username": name}
        json |= {"avatar_url": agent.avatar} if agent and agent.avatar else {}
        path = f"/webhooks/{webhook.id}/{webhook.token}"
        return Request("POST", path, json, body.files, webhook.query | {"wait": "true"})

    async def _edition(self, message: str, body: Body) -> Request:
        webhook = await self.webhook()
        path = f"/webhooks/{webhook.id}/{webhook.token}/messages/{message}"
        return Request("PATCH", path, message_json(body), query=webhook.query)

    async def _look_up(self) -> Webhook:
        send, to = self._courier.send, self._to
        bot = await self._courier.bot_id(to)
        channel = await send(to, Request("GET", f"/channels/{to.id}"))
        in_thread = channel["type"] in _THREAD_TYPES
        path = f"/channels/{channel['parent_id'] if in_thread else to.id}/webhooks"
        for attempt in (Request("GET", path), Request("POST", path, {"name": WEBHOOK_NAME})):
            answer = await send(to, attempt)
            listed = answer if isinstance(answer, list) else await send(to, Request("GET", path))
            ours = [it for it in listed if it.get("token") and it.get("user", {}).get("id") == bot]
            if ours:
                break
        # Two projectors may each have made one. Both then use the older.
        oldest = min(ours or [answer], key=lambda each: int(each["id"]))
        return Webhook(oldest["id"], oldest["token"], {"thread_id": to.id} if in_thread else {})
