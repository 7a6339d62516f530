"""What ACP's messages mean. The built-in backends differ only in how they carry them."""

import asyncio
from abc import abstractmethod
from contextlib import suppress

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Done, Notice, PermissionOption
from threadfleet_core.markdown import code
from threadfleet_core.records import Prompt, new_id
from threadfleet_workers.backends import acp_questions
from threadfleet_workers.backends.acp_json import Json, mapping, member
from threadfleet_workers.backends.acp_updates import Translator, failure_cause
from threadfleet_workers.backends.interface import CLOSE_PATIENCE, Agent, Launch, Listener
from threadfleet_workers.backends.offers import OfferBook

_AUTH_REQUIRED = -32000
_OFFER_UPDATES = ("config_option_update", "current_mode_update", "available_commands_update")
_UNASKABLE = Notice(text="The agent asked a question that cannot be put here, so it was skipped.")

# Claude Code renews an account's login after the first refusal, so that one proves nothing.
_REFUSALS_TO_BELIEVE = 2


class AcpError(Exception):
    """The agent answered a request with an error."""

    def __init__(self, number: int | None, message: str) -> None:
        super().__init__(message)
        self.number = number

    def as_failure(self, otherwise: Cause) -> AgentFailure:
        if self.number == _AUTH_REQUIRED:
            return AgentFailure(Cause.LOGIN_MISSING, str(self))
        return AgentFailure(failure_cause(str(self), otherwise), str(self))


class AcpAgent(Agent):
    """A transport raises AcpError for the agent's errors, and AgentFailure for its own."""

    def __init__(self, launch: Launch, listener: Listener) -> None:
        self.launch = launch
        self.running: str | None = None
        self.capabilities: object = None
        """From its reply to `initialize`, once `connect` has returned."""
        self._listener = listener
        self._translator = Translator(launch.cwd, launch.earlier_cost)
        self._book = OfferBook()
        self._replaying = launch.resume is not None
        self._refusals = 0
        self._giving_up: asyncio.Task[None] | None = None

    @abstractmethod
    async def connect(self) -> Json:
        """Start the agent, and return its reply to session/new, /resume or /load."""

    @abstractmethod
    async def request(self, method: str, params: Json) -> Json:
        """Send a request about this session, adding its id."""

    @abstractmethod
    async def send_cancel(self) -> None: ...

    async def open(self) -> None:
        try:
            await self._open()
        except BaseException:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.close(), CLOSE_PATIENCE)
            raise

    async def _open(self) -> None:
        try:
            reply = await self.connect()
        except AcpError as error:
            cause = Cause.RESUME_FAILED if self.launch.resume else Cause.START_FAILED
            raise error.as_failure(cause) from error
        except AgentFailure as failure:
            if failure.cause is Cause.AGENT_DIED:
                raise AgentFailure(Cause.START_FAILED, str(failure)) from failure
            raise
        self.sees_images = bool(member(self.capabilities, "promptCapabilities", "image"))
        self.agent_session = self.launch.resume or str(reply["sessionId"])
        self._read_offers(reply)

    async def run_turn(self, run: str, prompt: Prompt) -> Done:
        self._replaying, self.running = False, run
        self._refusals, self._giving_up = 0, None
        self._translator.begin_turn()
        try:
            reply = await self.request("session/prompt", {"prompt": content_blocks(prompt)})
        except AcpError as error:
            raise error.as_failure(Cause.AGENT_ERROR) from error
        finally:
            self.running = None
        done = self._translator.end_turn(reply)
        if self._giving_up and done.stop_reason == "cancelled":
            raise AgentFailure(Cause.LOGIN_MISSING, "the model's API keeps answering 401")
        return done

    async def cancel(self, run: str, reason: str) -> None:
        if run == self.running:
            await self.send_cancel()

    async def set_option(self, key: str, value: str) -> None:
        refused = f"It would not set {code(key)} to {code(value)}."
        if not (setter := self._book.setter(key, value)):
            raise AgentFailure(Cause.OPTION_REFUSED, "not offered", hint=refused)
        try:
            reply = await self.request(*setter)
        except AcpError as error:
            raise AgentFailure(Cause.OPTION_REFUSED, str(error), hint=refused) from error
        self._book.note_current(key, value)
        self._read_offers(reply)

    def on_notification(self, method: str, params: object) -> None:
        if method == "session/update":
            self._on_update(mapping(member(params, "update")))
        elif method == "_claude/sdkMessage":
            self._on_claude_message(mapping(member(params, "message")))

    def _on_update(self, update: Json) -> None:
        self._listener.heard()
        if update.get("sessionUpdate") in _OFFER_UPDATES:
            self._read_offers(update)
            self._listener.changed()
        # Loading a conversation replays it, and some agents go on after they have replied.
        if not self._replaying:
            for event in self._translator.update(update):
                self._listener.emit(event)

    def _on_claude_message(self, retry: Json) -> None:
        """A refused key is retried for minutes."""
        if retry.get("subtype") != "api_retry":
            return
        self._listener.heard()
        self._refusals = self._refusals + 1 if retry.get("error_status") == 401 else 0
        if self._refusals == _REFUSALS_TO_BELIEVE and self.running:
            self._giving_up = asyncio.create_task(self._give_up(self.running))

    async def _give_up(self, run: str) -> None:
        with suppress(AgentFailure):
            await self.cancel(run, "login refused")

    def on_permission(self, params: Json) -> asyncio.Future[PermissionOption | None]:
        return self._listener.ask(self._translator.permission(params, new_id("a")))

    def on_question(self, params: Json) -> asyncio.Future[PermissionOption | None]:
        """`acp_questions.response` turns the result into the reply."""
        if question := acp_questions.question(params, new_id("a")):
            return self._listener.ask(question)
        self._listener.emit(_UNASKABLE)
        skipped = asyncio.Future[PermissionOption | None]()
        skipped.set_result(acp_questions.SKIP)
        return skipped

    def on_exit(self) -> None:
        self.alive = False
        self._listener.changed()

    def _read_offers(self, message: Json) -> None:
        self._book.read(message)
        self.offers = self._book.offers


def content_blocks(prompt: Prompt) -> list[Json]:
    images = [
        {"type": "image", "mimeType": it.media_type, "data": it.base64} for it in prompt.images
    ]
    return [{"type": "text", "text": prompt.text}, *images]
