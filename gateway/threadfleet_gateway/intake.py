"""Routes each conversation's messages in the order in which they were posted, gaps included."""

import asyncio
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from weakref import WeakValueDictionary

import discord
from redis.exceptions import ResponseError

from threadfleet_core.conversations import DISCORD
from threadfleet_core.logs import log
from threadfleet_core.store.link import StoreRefused
from threadfleet_gateway.desk import DISCORD_TROUBLE, UNKNOWN_CHANNEL, Desk
from threadfleet_gateway.routing import Router, is_from_person

HISTORY_PAGE = 100
TROUBLE = (*DISCORD_TROUBLE, StoreRefused, ResponseError)
# With Redis away for longer, a message is left to history instead of waiting in memory.
STORE_PATIENCE = 10


class Intake:
    """A conversation is behind while it may have messages that we have not seen. Its live ones
    then wait until its history has been read, since idempotency alone does not keep order.
    """

    def __init__(self, desk: Desk) -> None:
        self.behind: dict[int, int] = {}
        """Conversations in which routing failed, with their guilds."""
        self.has_fallen_behind = asyncio.Event()
        self.shut_out: set[int] = set()
        """Conversations that have been hidden from us, and not been read since."""
        self.connection = 0
        """Counts fresh connections. Before each, anything may have been posted."""
        self._desk = desk
        self._router = Router(desk)
        self._read_since_connecting: set[int] | None = set()
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def note_fresh_connection(self) -> None:
        self.connection += 1
        self._read_since_connecting = set()

    def note_all_read(self, connection: int) -> None:
        if connection == self.connection:
            self._read_since_connecting = None

    async def receive(self, message: discord.Message) -> None:
        """Nothing may be awaited before the lock: its queue is the order."""
        if not (is_from_person(message) and message.guild):
            return
        channel, guild = message.channel.id, message.guild.id
        async with self._turns.setdefault(channel, asyncio.Lock()):
            if channel in self.behind:
                return  # Catch-up is at work on it, and will find this message too.
            try:
                if self._may_have_gap(channel):
                    await self._read_history(channel, guild)
                await self._route(message)
            except TROUBLE as error:
                self._fall_behind(channel, guild, error)

    async def edited(self, message: discord.Message) -> None:
        if is_from_person(message) and message.edited_at:
            async with self._turns.setdefault(message.channel.id, asyncio.Lock()):
                await self._router.revise(message)

    async def deleted(self, channel: int, messages: Iterable[int]) -> None:
        async with self._turns.setdefault(channel, asyncio.Lock()):
            for message in messages:
                await self._desk.store.runs.revise(
                    self._desk.conversation(channel), str(message), None
                )

    async def catch_up(self, channel: int, guild: int) -> None:
        async with self._turns.setdefault(channel, asyncio.Lock()):
            try:
                await self._read_history(channel, guild)
            except TROUBLE as error:
                self._fall_behind(channel, guild, error)
            else:
                self.behind.pop(channel, None)

    def _may_have_gap(self, channel: int) -> bool:
        read = self._read_since_connecting
        return channel in self.shut_out or (read is not None and channel not in read)

    def _fall_behind(self, channel: int, guild: int, error: Exception) -> None:
        log.warning("conversation_behind", thread=str(channel), reason=repr(error))
        self.behind[channel] = guild
        self.has_fallen_behind.set()

    async def _route(self, message: discord.Message) -> None:
        if message.guild and message.guild.unavailable:
            raise ConnectionError("the guild's roles have yet to arrive")
        patience = STORE_PATIENCE + self._desk.settings.discord.request_timeout
        try:
            async with asyncio.timeout(patience):
                await self._router.route(message)
        except TROUBLE:
            raise
        except Exception:  # Every catch-up would meet it again, and get no further.
            log.exception("message_unroutable", message=str(message.id))

    async def _read_history(self, channel: int, guild: int) -> None:
        connection = self.connection
        after = await asyncio.wait_for(self._checked_until(channel), STORE_PATIENCE)
        while after:
            try:
                page = await self._desk.in_time(self._page(channel, guild, after))
            except discord.Forbidden:
                self.shut_out.add(channel)
                return
            except discord.NotFound as error:
                if error.code != UNKNOWN_CHANNEL:
                    raise
                break
            for message in filter(is_from_person, page):
                await self._route(message)
            after = page[-1].id if len(page) == HISTORY_PAGE else None
        self.shut_out.discard(channel)
        if connection == self.connection and self._read_since_connecting is not None:
            self._read_since_connecting.add(channel)

    async def _checked_until(self, channel: int) -> int | None:
        desk = self._desk
        cursor = await desk.store.bindings.cursor(desk.conversation(channel))
        watermark = await desk.store.bindings.watermark(DISCORD, desk.account)
        if cursor:  # A live message moves the cursor, even past one that Discord never sent us.
            return min(cursor, watermark or cursor)
        # Without a cursor, only a message's idempotency key can tell that it has been handled.
        remembered = datetime.fromtimestamp(time.time() - desk.settings.store.idempotency_ttl, UTC)
        return watermark and max(watermark, discord.utils.time_snowflake(remembered))

    async def _page(self, channel: int, guild: int, after: int) -> list[discord.Message]:
        place = self._desk.get_partial_messageable(channel, guild_id=guild)
        history = place.history(limit=HISTORY_PAGE, after=discord.Object(after), oldest_first=True)
        return [message async for message in history]
