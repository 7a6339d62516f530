"""Keeps one account connected to Discord's gateway.

discord.py's own loop backs off for up to 17 minutes, fails if its first attempt does, and spends
IDENTIFYs without counting them.
"""

import asyncio
import time
from http import HTTPStatus
from typing import Any, NoReturn

import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket

from threadfleet_core.errors import SetupError
from threadfleet_core.logs import log
from threadfleet_core.service import wrong_token
from threadfleet_core.tasks import backoff
from threadfleet_gateway.desk import DISCORD_TROUBLE, Desk

IDENTIFY_SPACING = 5
# Discord resets the token of a bot that runs out, so the last few are never used.
IDENTIFY_RESERVE = 10
LONGEST_RETRY = 5
# The address that a session is resumed at may be gone for good.
MOST_RESUMES = 8
WRONG_TOKEN, FORBIDDEN_INTENT = 4004, 4014


def identify_pause(total: int, remaining: int, reset_after: float) -> float:
    """Once half of the day's IDENTIFYs are spent, the rest are spread over what is left of it.

    It needs no memory, so it holds through a crash loop.
    """
    if remaining > total / 2:
        return 0
    return reset_after / max(1, remaining - IDENTIFY_RESERVE)


def missing_intent() -> SetupError:
    return SetupError(
        "The bot may not read messages. In Discord's Developer Portal, open your application, "
        "then Bot > Privileged Gateway Intents, and turn on Message Content Intent."
    )


class Connection:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._identified_at = -float("inf")
        self._socket: DiscordWebSocket | None = None
        self._resumes = 0  # tried since the last event

    async def keep(self) -> NoReturn:
        failures = 0
        while True:
            began = time.monotonic()
            try:
                await self._listen()
            except ReconnectWebSocket as request:
                if not request.resume:
                    self._socket = None
            except discord.ConnectionClosed as closed:
                if closed.code == WRONG_TOKEN:
                    raise wrong_token(self._desk.account) from None
                if closed.code == FORBIDDEN_INTENT:
                    raise missing_intent() from None
                log.warning("gateway_closed", code=closed.code)
            except (*DISCORD_TROUBLE, discord.GatewayNotFound) as error:
                if getattr(error.__cause__, "status", None) == HTTPStatus.UNAUTHORIZED:
                    raise wrong_token(self._desk.account) from None
                log.warning("gateway_unreachable", reason=repr(error))
            failures = failures + 1 if time.monotonic() - began < 2 * LONGEST_RETRY else 1
            await asyncio.sleep(backoff(failures, first=0.05, longest=LONGEST_RETRY))

    async def _listen(self) -> NoReturn:
        desk, last = self._desk, self._socket
        resumption: dict[str, Any] = {}
        if last and last.session_id and self._resumes < MOST_RESUMES:
            self._resumes += 1
            resumption = {"session": last.session_id, "sequence": last.sequence, "resume": True}
            resumption["gateway"] = last.gateway
        else:
            await self._wait_to_identify()
        async with asyncio.timeout(desk.settings.discord.request_timeout):
            socket = await DiscordWebSocket.from_client(desk, **resumption)
        desk.ws = self._socket = socket
        if not resumption:
            self._identified_at = time.monotonic()
        resumed_from = socket.sequence
        try:
            while True:
                await socket.poll_event()
        finally:
            if socket.sequence != resumed_from:
                self._resumes = 0
            await socket.close()  # with a code that leaves the session resumable

    async def _wait_to_identify(self) -> None:
        _, _, limit = await self._desk.in_time(self._desk.http.get_bot_gateway())
        pause = identify_pause(limit["total"], limit["remaining"], limit["reset_after"] / 1000)
        if pause:
            log.warning("identify_paced", remaining=limit["remaining"], wait=round(pause))
        await asyncio.sleep(max(pause, self._identified_at + IDENTIFY_SPACING - time.monotonic()))
