"""One account's client: which handler each of Discord's events goes to."""

import asyncio

import discord
from discord import app_commands

from threadfleet_core.buttons import Button
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.tasks import backoff
from threadfleet_gateway import buttons, lifecycle
from threadfleet_gateway.calls import Interaction
from threadfleet_gateway.catch_up import CatchUp
from threadfleet_gateway.commands import commands
from threadfleet_gateway.desk import DISCORD_TROUBLE, Desk
from threadfleet_gateway.intake import Intake


class Bot(Desk):
    def __init__(self, account: str, settings: Settings, store: Store) -> None:
        super().__init__(account, settings, store)
        self.intake = Intake(self)
        self.catch_up = CatchUp(self, self.intake)
        self._tree = app_commands.CommandTree(
            self, allowed_contexts=app_commands.AppCommandContext(guild=True)
        )
        for command in commands():
            self._tree.add_command(command)

    async def register_commands(self) -> None:
        failures = 0
        while True:
            try:
                await self.in_time(self._tree.sync())
                return
            except DISCORD_TROUBLE as error:
                log.warning("commands_not_registered", reason=repr(error))
                failures += 1
                await asyncio.sleep(backoff(failures, first=0.5, longest=60))

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        """`connection.py` has already waited as long as need be."""

    async def on_connect(self) -> None:
        self.intake.note_fresh_connection()

    async def on_ready(self) -> None:
        log.info("gateway_ready", account=self.account, guilds=len(self.guilds))
        self.catch_up.is_due.set()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self.intake.note_fresh_connection()  # its events were not sent while it was away
        if self.is_ready():
            self.catch_up.is_due.set()

    async def on_message(self, message: discord.Message) -> None:
        await self.intake.receive(message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        await self.intake.edited(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self.intake.deleted(event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self.intake.deleted(event.channel_id, event.message_ids)

    async def on_interaction(self, interaction: Interaction) -> None:
        if button := Button.parse(interaction.custom_id or ""):
            await buttons.press(interaction, button)

    async def on_raw_thread_update(self, event: discord.RawThreadUpdateEvent) -> None:
        if event.data["thread_metadata"]["archived"]:
            await lifecycle.on_archived(self, event.thread_id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await lifecycle.on_deleted(self, event.thread_id)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await lifecycle.on_channel_deleted(self, channel.id)
