"""The ways to post a message, each with its way to find one that may have been posted."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from threadfleet_core.conversations import Conversation
from threadfleet_core.store.deliveries import Priority
from threadfleet_projector.courier import Courier
from threadfleet_projector.discord_api import Request
from threadfleet_projector.rendering import Body
from threadfleet_projector.webhooks import Webhook, Webhooks

Json = dict[str, Any]

SUPPRESS_EMBEDS = 1 << 2
DISCORD_EPOCH = 1_420_070_400
CLOCK_SKEW = 60
HISTORY_PAGE = 100


def message_json(body: Body) -> Json:
    """On every write: an edit forgets which mentions the original allowed."""
    return {
        "content": body.content,
        "components": body.components,
        "allowed_mentions": {
            "parse": [],
            "users": list(body.notify),
            "roles": list(body.notify_roles),
        },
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
        request = await self._about(message, "PATCH", message_json(body))
        await self._courier.send(self._to, request, priority, writes=True)

    async def delete(self, message: str) -> None:
        await self._courier.send(self._to, await self._about(message, "DELETE"))

    @abstractmethod
    async def find(self, since: float) -> str | None:
        """The message of a create that was first tried at that time, if it was posted."""

    @abstractmethod
    async def _creation(self, body: Body, nonce: str) -> Request: ...

    async def _about(self, message: str, method: str, json: Json | None = None) -> Request:
        return Request(method, f"/channels/{self._to.id}/messages/{message}", json)

    def _known_until(self, since: float) -> int:
        """All that we made here up to this id is accounted for, and only one create is in doubt."""
        first = int(self._to.id)  # a forum post's first message has the post's own id
        return max(first, int(self._courier.last_message or 0), snowflake_at(since - CLOCK_SKEW))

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


class WebhookVoice(Voice):
    """Posts under the agent's own name."""

    def __init__(self, courier: Courier, to: Conversation, webhooks: Webhooks) -> None:
        super().__init__(courier, to)
        self._webhooks = webhooks

    async def find(self, since: float) -> str | None:
        webhook = await self._webhook()
        return await self._search_history(since, lambda it: it.get("webhook_id") == webhook.id)

    async def _creation(self, body: Body, nonce: str) -> Request:
        webhook, name = await self._webhook(), self._courier.claim.agent
        agent = self._courier.settings.agents.get(name)
        name = re.sub("(?i)discord|clyde", "agent", (agent and agent.title) or name)[:80]
        json = message_json(body) | {"username": name}
        json |= {"avatar_url": agent.avatar} if agent and agent.avatar else {}
        query = webhook.query | {"wait": "true"}
        return Request("POST", webhook.path, json, body.files, query, webhook.id)

    async def _about(self, message: str, method: str, json: Json | None = None) -> Request:
        webhook = await self._webhook()
        path = f"{webhook.path}/messages/{message}"
        return Request(method, path, json, query=webhook.query, webhook=webhook.id)

    async def _webhook(self) -> Webhook:
        return await self._webhooks.of(self._to, self._courier)
