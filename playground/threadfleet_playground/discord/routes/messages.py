"""A bot's own messages, history and reactions."""

import time

from .. import limits, messages, permissions
from ..errors import invalid_form, refusal
from ..objects import Json
from ..permissions import Permission
from .table import Request, Routes

routes = Routes()
MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"
MY_REACTION = MESSAGE + "/reactions/{emoji}/@me"


@routes.add("GET", MESSAGES)
def list_messages(request: Request) -> list[Json]:
    channel, limit = request.channel(), request.number("limit")
    if limit is not None and not 1 <= limit <= 100:
        raise invalid_form("limit", "NUMBER_TYPE_MAX", "Must be between 1 and 100.")
    if not request.may(Permission.READ_MESSAGE_HISTORY):
        return []
    after, before = request.number("after"), request.number("before")
    page = messages.history(request.state, channel["id"], limit or 50, after=after, before=before)
    return [request.show(message) for message in page]


@routes.add("POST", MESSAGES)
def create_message(request: Request) -> Json:
    state, bot, body = request.state, request.bot, request.body
    channel = request.channel(*[Permission.ATTACH_FILES] if request.uploads else [])
    permissions.require_voice(state, bot.id, channel)
    if body.get("message_reference") and not request.may(Permission.READ_MESSAGE_HISTORY):
        raise refusal(160002)
    if body.get("nonce") is None:
        return request.show(messages.post(state, channel, bot.user, body, request.uploads))

    # A nonce belongs to the author, not to the channel.
    nonce, echo = limits.text("nonce", str(body["nonce"]), 25), {"nonce": body["nonce"]}
    used_at, earlier_id = bot.nonces.get(nonce, (0, ""))
    if body.get("enforce_nonce") and time.time() - used_at < state.rules.nonce_window_s:
        return request.show(state.message(earlier_id)) | echo
    message = messages.post(state, channel, bot.user, body, request.uploads, **echo)
    bot.nonces[nonce] = time.time(), message["id"]
    return request.show(message) | echo


@routes.add("GET", MESSAGE)
def get_message(request: Request) -> Json:
    return request.show(request.message(Permission.READ_MESSAGE_HISTORY))


@routes.add("PATCH", MESSAGE)
def update_message(request: Request) -> Json:
    message = request.message()
    if message["author"]["id"] != request.bot.id:
        raise refusal(50005)
    permissions.require_unlocked(request.state, request.bot.id, request.channel())
    return request.show(messages.edit(request.state, message, request.body, request.uploads))


@routes.add("DELETE", MESSAGE)
def delete_message(request: Request) -> None:
    message = request.message()
    if message["author"]["id"] != request.bot.id:
        request.channel(Permission.MANAGE_MESSAGES)
    messages.delete(request.state, message)


@routes.add("PUT", MY_REACTION)
def add_reaction(request: Request) -> None:
    message = request.message(Permission.ADD_REACTIONS, Permission.READ_MESSAGE_HISTORY)
    messages.react(request.state, message, request.bot.id, request.args["emoji"], add=True)


@routes.add("DELETE", MY_REACTION)
def delete_reaction(request: Request) -> None:
    message = request.message()
    messages.react(request.state, message, request.bot.id, request.args["emoji"], add=False)
