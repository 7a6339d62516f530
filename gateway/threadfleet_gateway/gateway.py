"""The `gateway` process."""

import asyncio
from typing import NoReturn

import discord
import yarl
from discord.gateway import DiscordWebSocket

from threadfleet_core.logs import log
from threadfleet_core.service import require_tokens, wrong_token
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.presence import stay_present
from threadfleet_core.tasks import alongside, backoff
from threadfleet_gateway.bot import Bot
from threadfleet_gateway.connection import LONGEST_RETRY, Connection, missing_intent
from threadfleet_gateway.desk import DISCORD_TROUBLE


async def serve(settings: Settings, store: Store, stopping: asyncio.Event) -> None:
    tokens = require_tokens(settings)
    discord.http.Route.BASE = settings.discord_api_url.rstrip("/")
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.discord_gateway_url)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    accounts = [_serve_account(name, token, settings, store) for name, token in tokens.items()]
    async with alongside(*accounts):
        await stopping.wait()


async def _serve_account(account: str, token: str, settings: Settings, store: Store) -> NoReturn:
    failures = 0
    while True:
        async with Bot(account, settings, store) as bot:
            try:
                await bot.in_time(bot.login(token))
            except discord.LoginFailure:
                raise wrong_token(account) from None
            except DISCORD_TROUBLE as error:
                log.warning("discord_unreachable", account=account, reason=repr(error))
            else:
                await _attend(bot)
        failures += 1
        await asyncio.sleep(backoff(failures, first=0.2, longest=LONGEST_RETRY))


async def _attend(bot: Bot) -> None:
    flags = bot.application_flags
    if not (flags.gateway_message_content or flags.gateway_message_content_limited):
        raise missing_intent()
    catch_up = bot.catch_up
    async with alongside(
        stay_present(bot.store.scripts, bot.settings.recovery.lease, "gateway", bot.account),
        bot.register_commands(),
        catch_up.survey_regularly(),
        catch_up.retry_failures(),
    ):
        await Connection(bot).keep()
