"""Finds what happened while the gateway was not listening, or what Discord never sent it."""

import asyncio
import time
from typing import NoReturn

import discord

from threadfleet_core.conversations import Conversation
from threadfleet_core.logs import log
from threadfleet_core.settings.values import HOUR
from threadfleet_core.tasks import backoff, wait_for
from threadfleet_gateway.desk import PLATFORM, Desk
from threadfleet_gateway.intake import TROUBLE, Intake
from threadfleet_gateway.lifecycle import on_archived, on_deleted

# In ids: a message may show up in Discord's lists five seconds after a later one.
LISTING_LAG = 5000 << 22
AT_ONCE = 5
LONGEST_RETRY = 5


class CatchUp:
    def __init__(self, desk: Desk, intake: Intake) -> None:
        self.is_due = asyncio.Event()
        self._desk, self._intake = desk, intake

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
        watermark = await bindings.watermark(PLATFORM, desk.account)
        bound = [each async for each in bindings.of_account(PLATFORM, desk.account)]
        newest: dict[int, tuple[int, int]] = {}  # each conversation's guild and last message
        for guild in guilds:
            newest |= {} if guild.unavailable else await self._list(guild)

        # Within an hour, no thread can have been woken by a message and archived by Discord again.
        was_brief = (
            watermark and time.time() - discord.utils.snowflake_time(watermark).timestamp() < HOUR
        )
        archived = []
        for binding in bound:
            channel = int(Conversation.parse(binding.conversation).id)
            is_known = channel in newest or binding.opening or (binding.suspended and was_brief)
            if not is_known and (thread := await self._look_for(channel)):
                newest[channel] = thread.guild.id, thread.last_message_id or 0
                archived += [channel] * (thread.archived and not binding.suspended)

        await self._read(
            {at: guild for at, (guild, last) in newest.items() if last > (watermark or 0)}
        )
        for channel in archived:
            await on_archived(desk, channel)
        if not any(guild.unavailable for guild in guilds):
            intake.note_all_read(connection)
            if not intake.behind:
                last = max([1, *(last for _, last in newest.values())])
                lag = LISTING_LAG if watermark else 0  # the first start has no past to check
                await bindings.advance_watermark(PLATFORM, desk.account, max(1, last - lag))

    async def _list(self, guild: discord.Guild) -> dict[int, tuple[int, int]]:
        try:
            channels = await self._desk.in_time(guild.fetch_channels())
        except (discord.NotFound, discord.Forbidden):
            channels = guild.channels
        threads = await self._desk.in_time(guild.active_threads())
        return {
            each.id: (guild.id, getattr(each, "last_message_id", None) or 0)
            for each in (*channels, *threads)
            # Each refusal would count towards Discord's ban on invalid requests.
            if isinstance(each, discord.abc.Messageable) and _is_readable(each, guild)
        }

    async def _look_for(self, channel: int) -> discord.Thread | None:
        try:
            found = await self._desk.in_time(self._desk.fetch_channel(channel))
        except discord.NotFound:
            await on_deleted(self._desk, channel)
            return None
        except discord.Forbidden:
            return None
        return found if isinstance(found, discord.Thread) else None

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
