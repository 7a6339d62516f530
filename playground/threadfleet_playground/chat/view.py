"""What the page shows of the guild, from one channel."""

from ..discord import FakeDiscord, Json, commands

SHOWN_MESSAGES = 200


def snapshot(discord: FakeDiscord, channel_id: str) -> Json:
    state = discord.state
    if channel_id not in discord.channels:
        channel_id = discord.channel_id
    shown = state.timelines[channel_id][-SHOWN_MESSAGES:] + discord.ephemeral(channel_id)
    names = {key: member["user"]["username"] for key, member in state.members.items()}
    return {
        "me": discord.user_id,
        "bot": discord.bot.user | {"online": discord.connected},
        "names": names | {key: role["name"] for key, role in state.roles.items()},
        "channels": discord.channels,
        "channel": channel_id,
        "messages": sorted(shown, key=lambda message: int(message["id"]))[-SHOWN_MESSAGES:],
        "typingUntil": state.typing_until.get(channel_id, 0),
        "commands": [
            {"line": line, "description": last["description"], "options": last.get("options", [])}
            for line, (*_, last) in commands.runnable(discord.bot).items()
        ],
    }
