"""What a route is, and what its function gets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import messages, permissions
from ..errors import invalid_form, refusal
from ..objects import EPHEMERAL, Json
from ..permissions import Permission
from ..state import Bot, State, Upload


@dataclass(frozen=True, slots=True)
class Request:
    state: State
    caller: Bot | None
    args: Mapping[str, str]
    query: Mapping[str, str]
    body: Any
    uploads: list[Upload]

    @property
    def bot(self) -> Bot:
        assert self.caller, "a public route has no bot"
        return self.caller

    def flag(self, name: str) -> bool:
        return self.query.get(name, "").lower() in ("true", "1")

    def number(self, name: str) -> int | None:
        if name not in self.query:
            return None
        if not self.query[name].isdecimal():
            raise invalid_form(name, "NUMBER_TYPE_COERCE", "The value is not a number.")
        return int(self.query[name])

    def channel(self, *needed: Permission) -> Json:
        """The channel in the path, if the bot can view it and has the `needed` permissions."""
        channel = self.state.channel(self.args["channel_id"])
        for permission in (Permission.VIEW_CHANNEL, *needed):
            permissions.require(self.state, self.bot.id, channel, permission)
        return channel

    def may(self, permission: Permission) -> bool:
        return permissions.has(self.state, self.bot.id, self.channel(), permission)

    def message(self, *needed: Permission) -> Json:
        channel = self.channel(*needed)
        message = self.state.message(self.args["message_id"])
        if message["channel_id"] != channel["id"] or message["flags"] & EPHEMERAL:
            raise refusal(10008)
        return message

    def show(self, message: Json) -> Json:
        bot = self.bot
        return messages.seen_by(self.state, message, bot.id, content_intent=bot.message_content)


Handler = Callable[[Request], Any]


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    handler: Handler  # returns the JSON answer, or None for 204
    status: int = 200
    public: bool = False  # needs no bot token
    body_type: type = dict

    @property
    def name(self) -> str:
        return self.handler.__name__


class Routes(list[Route]):
    def add(self, method: str, *paths: str, **traits: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.extend(Route(method, path, handler, **traits) for path in paths)
            return handler

        return register
