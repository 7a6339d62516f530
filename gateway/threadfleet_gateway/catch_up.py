"""Finds what happened while the gateway was not listening, or what Discord never sent it."""

import asyncio
from typing import NamedTuple, NoReturn

import discord

from threadfleet_core.conversations import DISCORD, Conversation
from threadfleet_core.logs import log
from threadfleet_core.store.bindings import Binding
from threadfleet_core.tasks import backoff, wait_for
from threadfleet_gateway.desk import UNKNOWN_CHANNEL, Desk
from threadfleet_gateway.intake import TROUBLE, Intake
from threadfleet_gateway.lifecycle import on_archived, on_deleted

# In ids: a message may show up in Discord's lists five seconds after a later one.
LISTING_LAG = 5000 << 22
AT_ONCE = 5
LONGEST_RETRY = 5


class Sighting(NamedTuple):
    guild: int
    last_message: int


class CatchUp:
    def __init__(self, desk: Desk, intake: Intake) -> None:
        self.is_due = asyncio.Event()
        self._desk, self._intake = desk, intake
        self._surveyed_on: int | None = None  # the connection of the last whole survey

    async def survey_regularly(self) -> NoReturn:
        await self.is_due.wait()
        failures = 0
        while True:
            self.is_due.clear()
            try:
                await self._survey()
                failures, pause = 0, self._desk.settings.discord.catch_up_interval
            except TROUBLE as error:
                log.warning("catch_up_failed", reason=repr(error))
                failures += 1
                pause = backoff(failures, first=0.2, longest=LONGEST_RETRY)
            await wait_for(self.is_due, pause)

    async def retry_failures(self) -> NoReturn:
        intake, failures = self._intake, 0
        while True:
            await intake.has_fallen_behind.wait()
            intake.has_fallen_behind.clear()
            await asyncio.sleep(backoff(failures + 1, first=0.1, longest=LONGEST_RETRY))
            await self._read(dict(intake.behind))
            failures = failures + 1 if intake.behind else 0

    async def _survey(self) -> None:
        desk, intake, bindings = self._desk, self._intake, self._desk.store.bindings
        connection, guilds = intake.connection, desk.guilds
        began = discord.utils.time_snowflake(discord.utils.utcnow(), high=True)
        watermark = await bindings.watermark(DISCORD, desk.account)
        bound = {
            int(Conversation.parse(each.conversation).id): each
            async for each in bindings.of_account(DISCORD, desk.account)
        }
        intake.shut_out &= bound.keys()
        listed: dict[int, Sighting] = {}
        for guild in guilds:
            listed |= {} if guild.unavailable else await self._list(guild)
        await self._read_news(listed, watermark)

        # While we listen, Discord tells us what becomes of an archived thread.
        has_listened = connection == self._surveyed_on
        for channel, binding in bound.items():
            if not (channel in listed or binding.opening or (binding.suspended and has_listened)):
                await self._look_for(channel, binding, watermark)

        if connection != intake.connection or any(guild.unavailable for guild in guilds):
            return
        self._surveyed_on = connection
        intake.note_all_read(connection)
        if not intake.behind:
            last = max((each.last_message for each in listed.values()), default=0)
            # What was posted after we began may be missing from the lists that we read first.
            checked = min(last, began) - LISTING_LAG if watermark else last
            await bindings.advance_watermark(DISCORD, desk.account, max(1, checked))
        log.info("caught_up", account=desk.account, behind=len(intake.behind))

    async def _list(self, guild: discord.Guild) -> dict[int, Sighting]:
        try:
            channels = await self._desk.in_time(guild.fetch_channels())
        except (discord.NotFound, discord.Forbidden):
            channels = guild.channels
        threads = await self._desk.in_time(guild.active_threads())
        return {
            each.id: Sighting(guild.id, getattr(each, "last_message_id", None) or 0)
            for each in (*channels, *threads)
            # Each refusal would count towards Discord's ban on invalid requests.
            if isinstance(each, discord.abc.Messageable) and _is_readable(each, guild)
        }

    async def _look_for(self, channel: int, binding: Binding, watermark: int | None) -> None:
        """A bound conversation that no list has: archived, deleted, or hidden from us."""
        try:
            found = await self._desk.in_time(self._desk.fetch_channel(channel))
        except discord.Forbidden:
            self._intake.shut_out.add(channel)
        except discord.NotFound as error:
            if error.code != UNKNOWN_CHANNEL:
                raise
            await on_deleted(self._desk, channel)
        else:
            if isinstance(found, discord.Thread):
                sighting = Sighting(found.guild.id, found.last_message_id or 0)
                has_news = await self._read_news({channel: sighting}, watermark)
                if found.archived and (has_news or not binding.suspended):
                    await on_archived(self._desk, channel)

    async def _read_news(self, seen: dict[int, Sighting], watermark: int | None) -> bool:
        """Whether there was any."""
        guild_of = {
            channel: sighting.guild
            for channel, sighting in seen.items()
            if sighting.last_message > (watermark or 0) or channel in self._intake.shut_out
        }
        await self._read(guild_of)
        return bool(guild_of)

    async def _read(self, guild_of: dict[int, int]) -> None:
        waiting = iter(guild_of.items())

        async def reader() -> None:
            for channel, guild in waiting:
                await self._intake.catch_up(channel, guild)

        await asyncio.gather(*(reader() for _ in range(AT_ONCE)))


def _is_readable(channel: object, guild: discord.Guild) -> bool:
    """Discord lists only the threads that we can see, but every channel."""
    if isinstance(channel, discord.abc.GuildChannel) and guild.me:
        return channel.permissions_for(guild.me).view_channel
    return True
