"""A loopback Discord (REST v10 and the gateway) that unmodified bots connect to.

    async with FakeDiscord() as discord:        # or await start() and stop()
        ...  # start a bot on discord.api_url, .gateway_url and .token
        await discord.until(lambda: discord.connected and discord.commands)
        spawn = discord.run_command(discord.channel_id, "acp spawn", agent="demo")
        await discord.until(lambda: discord.answer_to(spawn))
        [thread] = await discord.until(discord.threads)
        discord.say(thread["id"], "hello")
        await discord.until(lambda: "hi" in discord.bot_texts(thread["id"]))

There is one guild (`guild_id`) with one channel (`channel_id`), one bot (`bot_id`) and one person
(`user_id`), who owns the guild and the application. Ids are strings and objects are Discord's JSON.

Act as a person (`by=user_id` picks who; the owner by default)
    say(channel_id, text, reply_to=, files={name: bytes}, kind=message_type), edit_message,
    delete_message, react, say_as_webhook, run_command(channel_id, "acp spawn", **options),
    autocomplete(channel_id, "acp spawn", "agent", "cl"), click(message_id, custom_id),
    select(message_id, custom_id, *values), submit_modal(interaction, {custom_id: value})
Shape the guild
    add_user(name, roles=), add_role, set_roles, add_bot, add_channel(name, forum=), add_thread,
    archive_thread, lock_thread, delete_thread, delete_channel, expire_attachments,
    deny(channel_id, "view_channel", ...), allow(channel_id, "manage_threads", ...)
Look
    until(predicate, timeout=), visible(channel_id), bot_texts(channel_id), ephemeral(channel_id),
    threads(), buttons(message_id), answer_to(interaction), replies_to(interaction),
    interaction.choices and .modal, first_shown, file(attachment), is_typing, calls_to(route),
    calls, pings, revisions, messages, channels, commands, connected
Change the rules
    rules.nonce_window_s, rules.ack_deadline_s, rules.blocked_words, bot.message_content,
    bot.identifies_left, enable_rate_limits(per_channel=(5, 5.0), per_second=50)
Break things (`faults.py` lists the kinds; a route is a function's name in `routes/`)
    faults.inject("drop_after", "create_message", times=2, text="answer")
    faults.inject("error_before", probability=0.1), faults.inject("double_event", "MESSAGE_CREATE")
    faults.latency_s, faults.refuse_gateway, faults.clear(), break_gateway(),
    silence_gateway(), invalidate_sessions(), begin_outage(), end_outage()
"""

from .calls import Call
from .errors import ApiError
from .fake import FakeDiscord
from .faults import Fault
from .objects import Json, text_of
from .state import Bot, Interaction, Ping, Revision

__all__ = [
    "ApiError",
    "Bot",
    "Call",
    "FakeDiscord",
    "Fault",
    "Interaction",
    "Json",
    "Ping",
    "Revision",
    "text_of",
]
