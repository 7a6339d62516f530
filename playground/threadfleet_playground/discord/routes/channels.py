"""Channels and threads."""

import time

from .. import channels, objects, permissions
from ..errors import refusal
from ..objects import ChannelType, Json
from ..permissions import Permission
from .table import Request, Routes

routes = Routes()
CHANNEL = "/channels/{channel_id}"
TYPING_S = 10


@routes.add("GET", CHANNEL)
def get_channel(request: Request) -> Json:
    return request.channel()


@routes.add("PATCH", CHANNEL)
def update_channel(request: Request) -> Json:
    channel, body = request.channel(), request.body
    permissions.require_unlocked(request.state, request.bot.id, channel)
    is_own = channel.get("owner_id") == request.bot.id and not body.get("locked")
    if not is_own and body != {"archived": False}:
        request.channel(_manage(channel))
    return channels.update(request.state, channel, request.bot.user, body)


@routes.add("DELETE", CHANNEL)
def delete_channel(request: Request) -> Json:
    return channels.delete(request.state, request.channel(_manage(request.channel())))


@routes.add("POST", CHANNEL + "/typing")
def trigger_typing(request: Request) -> None:
    channel = request.channel()
    permissions.require_voice(request.state, request.bot.id, channel)
    request.state.typing_until[channel["id"]] = time.time() + TYPING_S


@routes.add("POST", CHANNEL + "/threads", status=201)
def create_thread(request: Request) -> Json:
    state, owner, body = request.state, request.bot.user, request.body
    if request.channel()["type"] == ChannelType.FORUM:
        forum = request.channel(Permission.SEND_MESSAGES)
        return channels.forum_post(state, forum, owner, body, request.uploads)
    is_public = body.get("type") == ChannelType.PUBLIC_THREAD
    needed = Permission.CREATE_PUBLIC_THREADS if is_public else Permission.CREATE_PRIVATE_THREADS
    return channels.bare_thread(state, request.channel(needed), owner, body)


@routes.add("POST", CHANNEL + "/messages/{message_id}/threads", status=201)
def create_thread_from_message(request: Request) -> Json:
    starter = request.message(Permission.CREATE_PUBLIC_THREADS)
    return channels.thread_from_message(request.state, starter, request.bot.user, request.body)


@routes.add("PUT", CHANNEL + "/thread-members/{user_id}")
def add_thread_member(request: Request) -> None:
    """Only checked: every thread here is open to the whole guild."""
    thread = request.channel()
    if not objects.is_thread(thread):
        raise refusal(50024)
    if objects.is_archived(thread):
        raise refusal(50083)
    if request.args["user_id"] != "@me":
        request.state.user(request.args["user_id"])


def _manage(channel: Json) -> Permission:
    return Permission.MANAGE_THREADS if objects.is_thread(channel) else Permission.MANAGE_CHANNELS
