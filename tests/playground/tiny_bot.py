"""A discord.py bot that uses each kind of interaction once."""

import io
from typing import Literal

import discord
from discord import app_commands, ui

FRUIT = ["apple", "apricot", "banana"]


class Feedback(ui.Modal, title="Feedback"):
    note = ui.Label(text="Your note", component=ui.TextInput(custom_id="note"))

    async def on_submit(self, interaction):
        await interaction.response.send_message(f"noted: {self.note.component.value}")


class Controls(ui.View):
    @ui.button(label="Approve", custom_id="approve", style=discord.ButtonStyle.success)
    async def approve(self, interaction, _):
        text = f"approved by {interaction.user.name}"
        await interaction.response.edit_message(content=text, view=None)

    @ui.button(label="Comment", custom_id="comment")
    async def comment(self, interaction, _):
        await interaction.response.send_modal(Feedback())
        interaction.client.dispatch("listening")

    @ui.select(custom_id="fruit", options=[discord.SelectOption(label=name) for name in FRUIT])
    async def fruit(self, interaction, menu):
        await interaction.response.send_message(f"picked {menu.values[0]}", ephemeral=True)


class Shop(app_commands.Group):
    @app_commands.command(description="Order some fruit")
    async def order(
        self,
        interaction,
        fruit: str,
        count: app_commands.Range[int, 1, 9] = 1,
        size: Literal["small", "large"] = "small",
        gift: bool = False,
        to: discord.Member | None = None,
    ):
        await interaction.response.defer(ephemeral=True)
        await interaction.followup.send(f"{count} {size} {fruit}, gift {gift}, to {to}")

    @order.autocomplete("fruit")
    async def complete(self, _, typed):
        return [app_commands.Choice(name=f.title(), value=f) for f in FRUIT if f.startswith(typed)]

    @app_commands.command(description="Show the controls")
    async def controls(self, interaction):
        await interaction.response.send_message("Well?", view=Controls())
        interaction.client.dispatch("listening")

    @app_commands.command(description="Open a thread")
    async def thread(self, interaction, name: str):
        await interaction.response.send_message("Opening")
        starter = await interaction.channel.send(f"Thread for {interaction.user.name}")
        thread = await starter.create_thread(name=name)
        await thread.send("Ready")
        await interaction.edit_original_response(content=f"Opened {thread.mention}")


class TinyBot(discord.Client):
    def __init__(self):
        intents = discord.Intents(guilds=True, guild_messages=True, message_content=True)
        super().__init__(intents=intents, guild_ready_timeout=0.01)
        self.tree = app_commands.CommandTree(self)
        self.tree.add_command(Shop(description="A fruit shop"))

    async def on_message(self, message):
        if message.author.bot or message.is_system():
            return
        files = [
            discord.File(io.BytesIO((await file.read()).upper()), f"loud-{file.filename}")
            for file in message.attachments
        ]
        await message.reply(f"echo: {message.content}", files=files, mention_author=False)
