"""Everything that the guild holds, and the signal that it changed."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from . import objects
from .errors import refusal
from .objects import Json

EPOCH_MS = 1_420_070_400_000
OWNER_ID = "100000000000000002"
BOT_ROLE_ID = "100000000000000005"
MESSAGE_CONTENT_FLAG = 1 << 19


@dataclass(slots=True)
class Rules:
    """What Discord leaves unspecified, or a test cannot wait for. Change them at any time."""

    nonce_window_s: float = 180  # documented only as "a few minutes"
    resume_window_s: float = 180  # not documented
    ack_deadline_s: float = 3
    interaction_lifetime_s: float = 900
    heartbeat_interval_s: float = 41.25
    identify_reset_s: float = 86_400  # as /gateway/bot reports it
    blocked_words: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Bot:
    """A bot account. Its id is also its application's."""

    user: Json
    token: str
    message_content: bool = True  # the privileged intent's switch in the developer portal
    identifies_left: int = 1000
    commands: dict[tuple[str | None, str], Json] = field(default_factory=dict)  # by guild, name
    nonces: dict[str, tuple[float, str]] = field(default_factory=dict, repr=False)

    @property
    def id(self) -> str:
        return str(self.user["id"])

    @property
    def flags(self) -> int:
        return MESSAGE_CONTENT_FLAG if self.message_content else 0


class InteractionType(IntEnum):
    COMMAND = 2
    COMPONENT = 3
    AUTOCOMPLETE = 4
    MODAL_SUBMIT = 5


@dataclass(slots=True)
class Interaction:
    """Something a person asked of a bot, and how the bot has answered so far."""

    id: str
    token: str = field(repr=False)
    kind: InteractionType
    name: str  # the command line, or the custom id
    bot: Bot = field(repr=False)
    user_id: str
    channel_id: str
    source_id: str | None  # the message whose component was used
    sent_at: float = field(default_factory=time.time)
    acked_at: float | None = None
    original_id: str | None = None
    message_ids: list[str] = field(default_factory=list)
    choices: list[Json] | None = None
    modal: Json | None = None


@dataclass(frozen=True, slots=True)
class Revision:
    """The text of a bot's message as it became visible at time `t`."""

    t: float
    channel_id: str
    message_id: str
    text: str


@dataclass(frozen=True, slots=True)
class Ping:
    """A bot's message reached out to `target`: a user id, a role id, "everyone" or "here"."""

    channel_id: str
    message_id: str
    target: str
    on_edit: bool = False  # a mention that an edit adds is highlighted, with no notification


@dataclass(frozen=True, slots=True)
class Upload:
    filename: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    data: Json
    channel_id: str | None = None  # only bots that can view this channel are told
    bot: Bot | None = None  # only this bot is told


class State:
    def __init__(self) -> None:
        self.origin = ""
        self.rules = Rules()
        self.bots: dict[str, Bot] = {}
        self.members: dict[str, Json] = {}
        self.roles: dict[str, Json] = {}
        self.channels: dict[str, Json] = {}
        self.overwrites: dict[str, tuple[int, int]] = {}  # bots' (allow, deny) by channel
        self.messages: dict[str, Json] = {}
        self.timelines: defaultdict[str, list[Json]] = defaultdict(list)  # oldest first
        self.ephemeral: defaultdict[str, list[Json]] = defaultdict(list)
        self.reactions: dict[str, dict[str, set[str]]] = {}  # users by message, then emoji
        self.files: dict[str, tuple[Json, bytes]] = {}  # by attachment id
        self.webhooks: dict[str, Json] = {}
        self.interactions: dict[str, Interaction] = {}  # by token
        self.typing_until: dict[str, float] = {}
        self.revisions: defaultdict[str, list[Revision]] = defaultdict(list)
        self.pings: list[Ping] = []
        self.listeners: list[Callable[[Event], None]] = []
        self._last_id = 0
        self._change = asyncio.Event()

    @property
    def gateway_url(self) -> str:
        return self.origin.replace("http", "ws", 1)

    def new_id(self) -> str:
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - EPOCH_MS) << 22)
        return str(self._last_id)

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)
        self.changed()

    def changed(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    def next_change(self) -> asyncio.Event:
        """Take it before looking at the state, and no change can slip by."""
        return self._change

    def bot_with(self, token: str) -> Bot | None:
        return next((bot for bot in self.bots.values() if bot.token == token), None)

    def user(self, user_id: str) -> Json:
        if user_id not in self.members:
            raise refusal(10013)
        person: Json = self.members[user_id]["user"]
        return person

    def channel(self, channel_id: str) -> Json:
        if channel_id not in self.channels:
            raise refusal(10003)
        return self.channels[channel_id]

    def message(self, message_id: str) -> Json:
        if message_id not in self.messages:
            raise refusal(10008)
        return self.messages[message_id]

    def guild(self) -> Json:
        return objects.guild(OWNER_ID, list(self.roles.values()))
