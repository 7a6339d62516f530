"""Reads a person's message as a prompt."""

import re

import discord

from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.markdown import shorten
from threadfleet_core.records import Prompt, Upload
from threadfleet_core.settings.fleet import Settings

# A path such as /etc/hosts has a second slash, and passes.
_LOOKS_LIKE_COMMAND = re.compile(r"/[a-z][\w-]*(\s|$)", re.IGNORECASE)
# A comment on its first line is how pasted code begins, so only a one-line `//` counts.
_ASIDE = re.compile(r"<@[!&]?\d+>|//[^\n]*\Z")
LONGEST_QUOTE = 1000


def _own_mention(message: discord.Message) -> str:
    """Discord's picker offers the bot's role as well as the bot."""
    assert message.guild
    role = message.guild.self_role
    return f"<@!?{message.guild.me.id}>" + (f"|<@&{role.id}>" if role else "")


def mentions_bot(message: discord.Message) -> bool:
    return "<@" in message.content and bool(re.search(_own_mention(message), message.content))


def _replied_to(message: discord.Message) -> discord.Message | None:
    resolved = message.reference and message.reference.resolved
    return resolved if isinstance(resolved, discord.Message) else None


def is_aside(message: discord.Message) -> bool:
    """Whether it is meant for other people."""
    other = _replied_to(message)
    answers_a_person = other and not other.author.bot and other.author.id != message.author.id
    return bool(answers_a_person or _ASIDE.match(message.content))


def read_prompt(message: discord.Message, origin: Conversation) -> Prompt:
    own = (
        re.sub(_own_mention(message), "", message.content)
        if "<@" in message.content
        else message.content
    )
    forwards, other = message.message_snapshots, _replied_to(message)
    attachments = [*message.attachments, *(file for it in forwards for file in it.attachments)]
    return Prompt(
        text="\n\n".join([own, *(it.content for it in forwards)]).strip(),
        speaker=message.author.display_name,
        speaker_id=str(message.author.id),
        quoted=f"{other.author.display_name}: {shorten(other.content, LONGEST_QUOTE)}"
        if other
        else "",
        uploads=tuple(
            Upload(
                id=str(it.id),
                name=it.filename,
                url=it.url,
                size=it.size,
                media_type=it.content_type or "",
            )
            for it in attachments
        ),
        source=f"{origin}:{message.id}" if attachments else "",
    )


def check_prompt(prompt: Prompt, settings: Settings) -> None:
    if _LOOKS_LIKE_COMMAND.match(prompt.text):
        raise Refusal(
            "That looks like a command, so it was not sent to the agent. Pick it from the menu "
            "that opens when you type `/`, use `/acp run` for the agent's own, or put it in "
            "backticks to send it as text."
        )
    if not (prompt.text or prompt.uploads):
        raise Refusal("That message has nothing for the agent to read.")
    size, limit = sum(upload.size for upload in prompt.uploads), settings.limits.upload_bytes
    if size > limit:
        raise Refusal(
            f"The attachments are {size / 1e6:.3g} MB and the limit is {limit / 1e6:.3g} MB "
            "(`limits.upload_bytes`), so this was not sent."
        )
