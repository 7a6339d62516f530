"""Sends one session's requests: within the shared budget, and only while its claim holds."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from threadfleet_core.conversations import Conversation
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.deliveries import Claim, Deferred, Priority
from threadfleet_projector.discord_api import DiscordApi, ErrorCode, Request, Response, Unanswered
from threadfleet_projector.ledger import Ledger

# A claim outlasts its request by this much, so a request that starts this late is not sent.
MARGIN = 1
WRONG_TOKEN_PAUSE = 60


class Later(Exception):
    """The request had no effect, and can be made after this long."""

    def __init__(self, deferred: Deferred) -> None:
        self.seconds, self.only_lazy = deferred


class Rejected(Exception):
    """Discord understood the request and will not do it."""

    def __init__(self, response: Response) -> None:
        self.status: int = response.status
        self.code: int = response.data.get("code", 0)
        super().__init__(f"HTTP {self.status}, code {self.code}")

    @property
    def is_denial(self) -> bool:
        """The bot may not write there, whatever it writes."""
        filtered = self.code in (ErrorCode.FILTERED, ErrorCode.HARMFUL_LINK)
        return self.code == ErrorCode.THREAD_LOCKED or (self.status == 403 and not filtered)


class Courier:
    def __init__(
        self, claim: Claim, ledger: Ledger, apis: Mapping[str, DiscordApi], settings: Settings
    ) -> None:
        self.claim, self.ledger, self.settings = claim, ledger, settings
        self.last_message: str | None = None
        """The newest message that we are known to have created where we last sent."""
        self._apis = apis

    def api(self, to: Conversation) -> DiscordApi:
        if api := self._apis.get(to.account):
            return api
        # Perhaps another projector, with newer settings, has it.
        raise Unanswered(f"no token for the account {to.account}", never_sent=True)

    async def bot_id(self, to: Conversation) -> str:
        api = self.api(to)
        api.bot_id = api.bot_id or (await self.send(to, Request("GET", "/users/@me")))["id"]
        return api.bot_id

    async def send(
        self,
        to: Conversation,
        request: Request,
        priority: Priority = "urgent",
        *,
        creates: bool = False,
        writes: bool = False,
    ) -> Any:
        """`creates` holds off others' creates there. `writes` counts against its message limit."""
        api = self.api(to)
        bucket = to.beside(request.webhook or to.id)
        await self._wait_for_permit(to if creates else bucket, priority, creates)
        response = await api.send(request)
        is_locked_out = (
            response.status == 401 and response.data.get("code") != ErrorCode.WRONG_WEBHOOK_TOKEN
        )
        if is_locked_out or response.status == 429:
            raise self._back_off(bucket, response, priority)
        if writes:
            self._note_headers(bucket, response.headers)
        if response.status >= 400:
            raise Rejected(response)
        return response.data

    async def _wait_for_permit(self, to: Conversation, priority: Priority, creates: bool) -> None:
        hold = self.settings.discord.request_timeout + MARGIN
        while True:
            asked_at = time.monotonic()
            permit = await self.claim.begin_request(
                self.ledger.model_dump_json(exclude_defaults=True),
                to,
                priority,
                creates=creates,
                hold=hold,
            )
            if isinstance(permit, Deferred):
                raise Later(permit)
            if permit.send_in:
                await asyncio.sleep(permit.send_in)
            # Discord knows nothing of our claims, so this is the last check that there can be.
            if time.monotonic() < asked_at + permit.send_in + MARGIN:
                self.last_message = permit.last_message
                return

    def _note_headers(self, to: Conversation, headers: Mapping[str, str]) -> None:
        remaining = int(headers.get("X-RateLimit-Remaining", 2))
        if remaining <= 1:  # The last request of a window is kept for an ending or a question.
            reset = float(headers.get("X-RateLimit-Reset-After", 1))
            self.claim.note_limits(to, blocked=0 if remaining else reset, scarce=reset)

    def _back_off(self, to: Conversation, response: Response, priority: Priority) -> Later:
        if response.status == 401:
            log.error("discord_rejected_token", account=to.account)
            seconds, everywhere = float(WRONG_TOKEN_PAUSE), True
        else:
            told = response.data.get("retry_after") or response.headers.get("Retry-After", 1)
            seconds, everywhere = float(told), bool(response.data.get("global"))
            log.warning("discord_rate_limited", thread=str(to), wait=seconds, everywhere=everywhere)
        # Typing has a limit of its own, which says nothing about messages.
        if everywhere or priority != "optional":
            self.claim.note_limits(to, blocked=seconds, everywhere=everywhere)
        return Later(Deferred(seconds, only_lazy=False))
