"""Tells a fresh conversation what its thread was about, when the old one cannot be loaded."""

from collections.abc import Iterable

import discord

from threadfleet_core.errors import Refusal
from threadfleet_core.markdown import shorten
from threadfleet_core.records import Session
from threadfleet_gateway.calls import Call
from threadfleet_gateway.desk import DISCORD_TROUBLE
from threadfleet_gateway.prompts import is_aside, mentions_bot
from threadfleet_gateway.routing import is_from_person

MESSAGES, LONGEST_MESSAGE, LONGEST_DIGEST = 100, 1200, 16_000
_INTRODUCTION = (
    "Your earlier conversation in this thread could not be loaded. Below is its latest part, as "
    "people saw it. It is for context only: do not act on it now. Say in one sentence where "
    "things stand, and wait."
)


async def prime(call: Call, session: Session) -> None:
    async def newest_first() -> list[discord.Message]:
        place = call.desk.get_partial_messageable(
            int(call.here.id), guild_id=call.interaction.guild_id
        )
        return [message async for message in place.history(limit=MESSAGES)]

    try:
        messages = await call.desk.in_time(newest_first())
    except DISCORD_TROUBLE as error:
        raise Refusal(
            "The conversation is fresh, but the thread could not be read to prime it."
        ) from error
    if digest := _digest(each for each in messages if _was_heard(call, session, each)):
        request = call.request(f"{_INTRODUCTION}\n\n{digest}", bare=True)
        await call.store.runs.ask(f"{call.idem}:digest", session.id, request)


def _was_heard(call: Call, session: Session, message: discord.Message) -> bool:
    """The words of someone without access must not reach the agent this way either."""
    if message.author == call.desk.user:
        return not message.content.startswith("⚠")
    if not is_from_person(message) or (is_aside(message) and not mentions_bot(message)):
        return False
    person = call.desk.person(message.author)
    return person.id in (session.owner, call.person.id) or (
        call.policy.may_use(person) and session.project not in call.policy.barred_projects(person)
    )


def _digest(newest_first: Iterable[discord.Message]) -> str:
    lines, room = [], LONGEST_DIGEST
    for message in newest_first:
        speaker = "You" if message.author.bot else message.author.display_name
        line = f"{speaker}: {shorten(message.content, LONGEST_MESSAGE)!r}"
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    return "\n".join(reversed(lines))
