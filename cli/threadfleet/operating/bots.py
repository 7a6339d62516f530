"""What Discord's REST API says of a bot: who it is, and what it may do where."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import aiohttp

from threadfleet_core.errors import SetupError
from threadfleet_core.service import wrong_token
from threadfleet_core.settings.fleet import Settings
from threadfleet_projector.discord_api import DiscordApi, Request, Unanswered

Json = dict[str, Any]

NEEDED = {
    "View Channel": 1 << 10,
    "Send Messages": 1 << 11,
    "Send Messages in Threads": 1 << 38,
    "Create Public Threads": 1 << 35,
    "Read Message History": 1 << 16,
    "Attach Files": 1 << 15,
}
_EMBED_LINKS, _ADD_REACTIONS, _MANAGE_WEBHOOKS, _ADMINISTRATOR = 1 << 14, 1 << 6, 1 << 29, 1 << 3
_MESSAGE_CONTENT_FLAGS = 1 << 18 | 1 << 19
_TEXT_TYPES = (0, 5, 15)
INTENT_FIX = "Turn on Bot > Message Content Intent in Discord's Developer Portal."


class NoAnswer(SetupError):
    """Discord is down, busy or out of reach. That says nothing about the bot."""


@dataclass(frozen=True)
class Bot:
    account: str
    api: DiscordApi
    settings: Settings

    async def get(self, path: str) -> Any:
        """None for what the bot cannot see."""
        try:
            response = await self.api.send(Request("GET", path))
        except Unanswered as error:
            raise NoAnswer(f"Discord does not answer ({error}). Try again later.") from None
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise wrong_token(self.account)
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise NoAnswer("Discord is limiting the bot's requests. Try again later.")
        return response.data if response.status == HTTPStatus.OK else None

    async def require(self, path: str) -> Any:
        if (found := await self.get(path)) is None:
            raise NoAnswer(f"Discord refused {path}. Check DISCORD_API_URL, if it is set.")
        return found

    def invite_link(self, application: Json) -> str:
        webhooks = _MANAGE_WEBHOOKS * (self.settings.stream.identity == "webhook")
        permissions = sum(NEEDED.values()) | _EMBED_LINKS | _ADD_REACTIONS | webhooks
        return (
            f"https://discord.com/oauth2/authorize?client_id={application['id']}"
            f"&scope=bot+applications.commands&permissions={permissions}"
        )

    async def lacking_by_channel(self, guild: str, user: str) -> dict[str, list[str]]:
        """The permissions that the bot lacks in each text channel of a server."""
        ours = {guild, *(await self.require(f"/guilds/{guild}/members/{user}"))["roles"]}
        granted = 0
        for role in await self.require(f"/guilds/{guild}/roles"):
            granted |= int(role["permissions"]) if role["id"] in ours else 0
        lacking = {}
        for channel in await self.require(f"/guilds/{guild}/channels"):
            if channel["type"] in _TEXT_TYPES:
                held = _overwritten(granted, channel, [{guild}, ours - {guild}, {user}])
                lacking[channel["id"]] = [name for name, bit in NEEDED.items() if not held & bit]
        return lacking


def reads_messages(application: Json) -> bool:
    return bool(application.get("flags", 0) & _MESSAGE_CONTENT_FLAGS)


def _overwritten(held: int, channel: Json, layers: list[set[str]]) -> int:
    """Discord applies a channel's overwrites for everyone, then for roles, then for the member."""
    if held & _ADMINISTRATOR:
        return -1
    for layer in layers:
        overwrites = [it for it in channel.get("permission_overwrites", ()) if it["id"] in layer]
        for overwrite in overwrites:
            held &= ~int(overwrite["deny"])
        for overwrite in overwrites:
            held |= int(overwrite["allow"])
    return held


@asynccontextmanager
async def log_in(settings: Settings, account: str, token: str) -> AsyncIterator[Bot]:
    if not (token.isascii() and token.isprintable()):
        raise wrong_token(account)
    timeout = aiohttp.ClientTimeout(total=settings.discord.request_timeout)
    async with aiohttp.ClientSession(timeout=timeout) as http:
        yield Bot(account, DiscordApi(http, settings.discord_api_url, token), settings)
