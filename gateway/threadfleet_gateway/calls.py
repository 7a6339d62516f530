"""One interaction, from its access check to its private answer."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec

import discord
from discord import app_commands

from threadfleet_core.errors import Refusal
from threadfleet_core.logs import log
from threadfleet_core.markdown import code, shorten
from threadfleet_core.records import Chore, Overview, Prompt
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.requests import Place, Request
from threadfleet_gateway.desk import DISCORD_TROUBLE, Desk

P = ParamSpec("P")
Interaction = discord.Interaction[Desk]
Reply = str | discord.ui.Modal | None
Choices = list[app_commands.Choice[str]]

# Discord allows three seconds. Answering at once saves a request, so we defer only when late.
DEFER_AFTER = 1.5
GIVE_UP_AFTER = 20
LONGEST_ANSWER = 2000
MOST_CHOICES = 25
LONGEST_CHOICE = 100


class Call:
    def __init__(self, interaction: Interaction) -> None:
        self.interaction = interaction
        self.desk = desk = interaction.client
        self.store, self.policy, self.settings = desk.store, desk.policy, desk.settings
        self.idem = f"interaction:{interaction.id}"
        self.person = desk.person(interaction.user)
        self.here = desk.conversation(interaction.channel_id or 0)
        self.location = desk.location(interaction.channel, interaction.guild_id)

    @property
    def place(self) -> Place:
        """This conversation from now on."""
        return Place(self.here, since=str(self.interaction.id), parent=self.location.parent)

    def request(self, text: str, *, chore: Chore | None = None, bare: bool = False) -> Request:
        """A `bare` prompt reaches the agent with nothing before it."""
        speaker = "" if bare else self.interaction.user.display_name
        prompt = Prompt(text=text, speaker=speaker, speaker_id=self.person.id, chore=chore)
        return Request(prompt, self.person.id, self.here)

    async def session(self, name: str | None = None) -> Overview:
        """The session with that id or label, or else the one that is bound here."""
        session = await self._find(name)
        self.policy.check_project(self.person, session.project)
        return session

    async def _find(self, name: str | None) -> Overview:
        if name and name.strip():
            if session := await self.store.sessions.find(name):
                return session
            raise Refusal(
                f"There is no session {code(shorten(name, 60))}. `/acp sessions` lists them."
            )
        if session := await self.store.sessions.bound_to(self.here):
            return session
        raise Refusal("No session is bound here. `/acp spawn` starts one.")

    async def managed_session(self, name: str | None = None) -> Overview:
        session = await self.session(name)
        self.policy.check_manages(self.person, session)
        return session


def answered(
    handler: Callable[Concatenate[Call, P], Awaitable[Reply]],
) -> Callable[Concatenate[Interaction, P], Coroutine[Any, Any, None]]:
    """For people with access. What the handler returns, or why it refused, is theirs alone."""

    @functools.wraps(handler)
    async def checked(call: Call, /, *args: P.args, **kwargs: P.kwargs) -> Reply:
        call.policy.check_access(call.person)
        return await handler(call, *args, **kwargs)

    return answered_to_anyone(checked)


def answered_to_anyone(
    handler: Callable[Concatenate[Call, P], Awaitable[Reply]],
) -> Callable[Concatenate[Interaction, P], Coroutine[Any, Any, None]]:
    """For a handler that has an access rule of its own."""

    async def decide(call: Call, *args: P.args, **kwargs: P.kwargs) -> Reply:
        try:
            async with asyncio.timeout(GIVE_UP_AFTER):
                return await handler(call, *args, **kwargs)
        except Refusal as refusal:
            return str(refusal)
        except StoreRefused:
            return "Redis is full, so nothing was done. Close a session, or tell an operator."
        except TimeoutError:
            return "Redis is not answering. Check `/acp sessions` before you try again."
        except Exception:
            log.exception("interaction_failed", idem=call.idem)
            return "Something went wrong. The gateway's log has the details."

    @functools.wraps(handler)
    async def callback(interaction: Interaction, /, *args: P.args, **kwargs: P.kwargs) -> None:
        answer = asyncio.create_task(decide(Call(interaction), *args, **kwargs))
        await asyncio.wait([answer], timeout=DEFER_AFTER)
        # With two gateways up, the slower one finds the interaction answered.
        with suppress(*DISCORD_TROUBLE):
            await _respond(interaction, answer)
        await answer

    return callback


async def _respond(interaction: Interaction, answer: asyncio.Task[Reply]) -> None:
    reply = answer.result() if answer.done() else None
    if isinstance(reply, discord.ui.Modal):
        await interaction.response.send_modal(reply)
    elif reply:
        await interaction.response.send_message(shorten(reply, LONGEST_ANSWER), ephemeral=True)
    else:
        await interaction.response.defer(ephemeral=True)
        if reply := await answer:
            text = reply if isinstance(reply, str) else "The form took too long to open. Try again."
            await interaction.followup.send(shorten(text, LONGEST_ANSWER), ephemeral=True)


def suggesting(
    source: Callable[[Call, str], Awaitable[list[tuple[str, str]]]],
) -> Callable[[Interaction, str], Coroutine[Any, Any, Choices]]:
    """Autocomplete from a source of names and values, under the same access rule as commands."""

    async def callback(interaction: Interaction, typed: str) -> Choices:
        call, found = Call(interaction), []
        with suppress(Refusal, TimeoutError):
            call.policy.check_access(call.person)
            found = await asyncio.wait_for(source(call, typed), DEFER_AFTER)
        return [
            app_commands.Choice(name=shorten(name, LONGEST_CHOICE), value=value[:LONGEST_CHOICE])
            for name, value in found[:MOST_CHOICES]
        ]

    return callback
