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
    try:
        digest = _digest(await _heard(call, session))
    except DISCORD_TROUBLE as error:
        raise Refusal(
            "The conversation is fresh, but the thread could not be read to prime it."
        ) from error
    if digest:
        request = call.request(f"{_INTRODUCTION}\n\n{digest}", bare=True)
        await call.store.runs.ask(f"{call.idem}:digest", session.id, request)


async def _heard(call: Call, session: Session) -> list[discord.Message]:
    """Newest first. The words of someone without access must not reach the agent this way."""
    desk, policy = call.desk, call.policy

    async def history() -> list[discord.Message]:
        place = desk.get_partial_messageable(int(call.here.id), guild_id=call.interaction.guild_id)
        return [message async for message in place.history(limit=MESSAGES)]

    heard, has_access = [], dict[int, bool]()
    for message in await desk.in_time(history()):
        is_ours = message.author == desk.user or message.application_id == desk.application_id
        if is_ours and not message.content.startswith("⚠"):
            heard.append(message)
        elif is_from_person(message) and (mentions_bot(message) or not is_aside(message)):
            if message.author.id not in has_access:
                person = await desk.author_of(message)
                is_barred = session.project in policy.barred_projects(person)
                has_access[message.author.id] = policy.may_use(person) and not is_barred
            heard += [message] * has_access[message.author.id]
    return heard


def _digest(newest_first: Iterable[discord.Message]) -> str:
    lines, room = [], LONGEST_DIGEST
    for message in newest_first:
        speaker = "You" if message.author.bot else message.author.display_name
        line = f"{speaker}: {shorten(message.content, LONGEST_MESSAGE)!r}"
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    return "\n".join(reversed(lines))
