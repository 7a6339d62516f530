"""An unmodified discord.py is at home in the playground."""

import discord as discordpy
import pytest

from tests.playground.tiny_bot import TinyBot
from threadfleet_playground.discord import ApiError


@pytest.fixture
async def bot(connect):
    return await connect(TinyBot())


async def test_reply_with_files_both_ways(discord, bot):
    asked = discord.say(discord.channel_id, "hi", files={"café menu.txt": b"soup"})
    [answer] = await discord.until(lambda: discord.visible(discord.channel_id)[1:])

    assert answer["content"] == "echo: hi"
    assert answer["message_reference"]["message_id"] == asked["id"]
    assert answer["referenced_message"]["content"] == "hi"
    [attachment] = answer["attachments"]
    assert (attachment["filename"], discord.file(attachment)) == ("loud-café menu.txt", b"SOUP")
    assert discord.pings == []


async def test_typed_options_reach_a_deferred_private_reply(discord, bot):
    guest = discord.add_user("guest")
    options = {"fruit": "fig", "count": 3, "size": "large", "gift": True, "to": guest["id"]}
    order = discord.run_command(discord.channel_id, "shop order", **options)

    answer = await discord.until(lambda: discord.answer_to(order))
    assert answer == "3 large fig, gift True, to guest"
    assert discord.ephemeral(discord.channel_id) == discord.replies_to(order)
    assert discord.ephemeral(discord.channel_id, guest["id"]) == []
    assert discord.visible(discord.channel_id) == []


@pytest.mark.parametrize(
    ("line", "options", "complaint"),
    [
        ("shop", {}, "not registered"),
        ("shop order", {}, "needs fruit"),
        ("shop order", {"fruit": "fig", "colour": "red"}, "no option"),
        ("shop order", {"fruit": "fig", "count": "3"}, "takes int"),
        ("shop order", {"fruit": "fig", "count": 10}, "takes 1 to 9"),
        ("shop order", {"fruit": "fig", "size": "huge"}, "takes one of"),
    ],
)
async def test_options_are_checked_as_a_client_would(discord, bot, line, options, complaint):
    with pytest.raises((LookupError, ValueError), match=complaint):
        discord.run_command(discord.channel_id, line, options)


async def test_autocomplete(discord, bot):
    typing = discord.autocomplete(discord.channel_id, "shop order", "fruit", "ap")
    choices = await discord.until(lambda: typing.choices)
    assert [choice["value"] for choice in choices] == ["apple", "apricot"]


async def test_menu_modal_and_button(discord, bot):
    shown = discord.run_command(discord.channel_id, "shop controls")
    await bot.wait_for("listening")
    [message] = discord.replies_to(shown)

    picked = discord.select(message["id"], "fruit", "banana")
    assert await discord.until(lambda: discord.answer_to(picked)) == "picked banana"

    clicked = discord.click(message["id"], "comment")
    await bot.wait_for("listening")
    submitted = discord.submit_modal(clicked, {"note": "ripe"})
    assert await discord.until(lambda: discord.answer_to(submitted)) == "noted: ripe"

    guest = discord.add_user("guest")
    discord.click(message["id"], discord.buttons(message["id"])["Approve"], by=guest["id"])
    await discord.until(lambda: message["content"] == "approved by guest")
    with pytest.raises(LookupError, match="no enabled button"):
        discord.click(message["id"], "approve")


async def test_thread_from_a_message(discord, bot):
    opening = discord.run_command(discord.channel_id, "shop thread", name="Plans")
    await discord.until(lambda: "Opened" in discord.answer_to(opening))

    [thread] = discord.threads()
    assert discord.bot_texts(thread["id"]) == ["Ready"]
    starter = await bot.get_channel(int(discord.channel_id)).fetch_message(int(thread["id"]))
    assert starter.flags.has_thread
    assert starter.thread.name == "Plans"


async def test_guild_as_discordpy_reads_it(discord, bot):
    role = discord.add_role("admins", "administrator")
    admin = discord.add_user("admin", roles=[role["id"]])
    thread = discord.add_thread(discord.channel_id, "open")
    discord.archive_thread(discord.add_thread(discord.channel_id, "old")["id"])
    discord.deny(discord.channel_id, "attach_files")
    await bot.wait_for("guild_channel_update")

    guild = bot.get_guild(int(discord.guild_id))
    assert str(bot.application.owner.id) == discord.user_id
    assert (await guild.fetch_member(int(admin["id"]))).guild_permissions.administrator
    assert [str(active.id) for active in await guild.active_threads()] == [thread["id"]]
    held = guild.text_channels[0].permissions_for(guild.me)
    assert (held.send_messages, held.attach_files) == (True, False)
    assert (await bot.fetch_guild(guild.id)).name == guild.name
    assert [found.id async for found in bot.fetch_guilds()] == [guild.id]


async def test_forum_post_and_webhook(discord, bot):
    forum = await bot.fetch_channel(int(discord.add_channel("ideas", forum=True)["id"]))
    thread, starter = await forum.create_thread(name="Idea", content="First")
    webhook = await forum.create_webhook(name="relay")
    sent = await webhook.send("draft", thread=thread, username="Agent", wait=True)
    await sent.edit(content="final")

    assert starter.id == thread.id
    assert discord.bot_texts(str(thread.id)) == ["First", "final"]
    assert discord.messages[str(sent.id)]["author"]["username"] == "Agent"
    assert [found.id for found in await forum.webhooks()] == [webhook.id]
    with pytest.raises(discordpy.HTTPException, match="220001"):
        await webhook.send("nowhere")
    with pytest.raises(ApiError, match="non-text channel"):
        discord.say(str(forum.id), "hello")


async def test_messages_posted_while_the_socket_is_down_are_replayed(discord, bot):
    discord.break_gateway()
    assert not discord.connected
    discord.say(discord.channel_id, "missed")

    assert await discord.until(lambda: discord.bot_texts(discord.channel_id)) == ["echo: missed"]
    assert [call.route for call in discord.calls_to("identify", "resume")] == ["identify", "resume"]


async def test_discordpy_waits_out_a_429(discord, bot):
    fault = discord.faults.inject("rate_limit", "create_message", seconds=0.01)
    await bot.get_channel(int(discord.channel_id)).send("patient")
    assert (fault.hits, discord.bot_texts(discord.channel_id)) == (1, ["patient"])
