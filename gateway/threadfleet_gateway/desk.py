"""What every handler of one bot account needs, and its way of reading Discord's objects."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp
import discord

from threadfleet_core.conversations import DISCORD, Conversation
from threadfleet_core.policy import Location, Person, Policy
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store

T = TypeVar("T")
UNKNOWN_CHANNEL = 10003
DISCORD_TROUBLE = (discord.HTTPException, aiohttp.ClientError, OSError)
# Discord acknowledges a heartbeat about every 41 seconds.
LONGEST_SILENCE = 60


class Desk(discord.Client):
    def __init__(self, account: str, settings: Settings, store: Store) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, guild_messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0.1,
            heartbeat_timeout=LONGEST_SILENCE,
        )
        self.account, self.settings, self.store = account, settings, store
        self.policy = Policy(settings)

    def conversation(self, channel: int | str) -> Conversation:
        return Conversation(DISCORD, self.account, str(channel))

    def location(self, channel: object, guild: int | None) -> Location:
        parent = channel.parent_id if isinstance(channel, discord.Thread) else ""
        return Location(self.account, str(guild), str(getattr(channel, "id", "")), str(parent))

    def person(self, user: discord.User | discord.Member) -> Person:
        assert self.application
        team = self.application.team
        owners = team.members if team else [self.application.owner]
        roles = user.roles if isinstance(user, discord.Member) else []
        return Person(
            str(user.id),
            frozenset(str(role.id) for role in roles),
            owns_bot=any(owner.id == user.id and _has_joined(owner) for owner in owners),
        )

    async def author_of(self, message: discord.Message) -> Person:
        """A message from history comes without its author's roles."""
        author = message.author
        if message.guild and isinstance(author, discord.User) and self.policy.has_role_rules:
            with suppress(discord.NotFound):
                author = await self.in_time(message.guild.fetch_member(author.id))
        return self.person(author)

    async def in_time(self, request: Coroutine[Any, Any, T]) -> T:
        """discord.py has no timeout, and a request that hangs holds up the rest of its route."""
        task = asyncio.create_task(request)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            async with asyncio.timeout(self.settings.discord.request_timeout):
                return await asyncio.shield(task)
        finally:
            # Cancelled while it waits out a global 429, it would hang every later request.
            if self.http._global_over and self.http._global_over.is_set():
                task.cancel()


def _has_joined(owner: discord.User | discord.TeamMember) -> bool:
    """A team lists those whom it has only invited, too."""
    accepted = discord.TeamMembershipState.accepted
    return not isinstance(owner, discord.TeamMember) or owner.membership_state is accepted
