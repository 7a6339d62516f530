"""Webhooks, and the answers to interactions, which travel the same routes."""

import secrets
import time

from .. import interactions, limits, messages, objects
from ..errors import refusal
from ..objects import EPHEMERAL, GUILD_ID, LOADING, ChannelType, Json
from ..permissions import Permission
from ..state import Interaction
from .table import Request, Routes

routes = Routes()
WEBHOOK = "/webhooks/{webhook_id}/{token}"
MESSAGE = WEBHOOK + "/messages/{message_id}"
MAX_PER_CHANNEL = 15


@routes.add("GET", "/channels/{channel_id}/webhooks")
def list_webhooks(request: Request) -> list[Json]:
    channel = request.channel(Permission.MANAGE_WEBHOOKS)
    if objects.is_thread(channel):
        raise refusal(50024)
    return [hook for hook in request.state.webhooks.values() if hook["channel_id"] == channel["id"]]


@routes.add("POST", "/channels/{channel_id}/webhooks")
def create_webhook(request: Request) -> Json:
    if len(list_webhooks(request)) >= MAX_PER_CHANNEL:
        raise refusal(30007)
    webhook: Json = {
        "id": request.state.new_id(),
        "type": 1,
        "token": secrets.token_hex(34),
        "name": limits.webhook_name("name", request.body.get("name")),
        "avatar": None,
        "channel_id": request.args["channel_id"],
        "guild_id": GUILD_ID,
        "application_id": request.bot.id,
        "user": request.bot.user,
    }
    request.state.webhooks[webhook["id"]] = webhook
    return webhook


@routes.add("GET", WEBHOOK, public=True)
def get_webhook(request: Request) -> Json:
    if not (webhook := request.state.webhooks.get(request.args["webhook_id"])):
        raise refusal(10015)
    if webhook["token"] != request.args["token"]:
        raise refusal(50027)
    return webhook


@routes.add("DELETE", WEBHOOK, public=True)
def delete_webhook(request: Request) -> None:
    del request.state.webhooks[get_webhook(request)["id"]]


@routes.add("POST", WEBHOOK, public=True)
def execute_webhook(request: Request) -> Json | None:
    """It takes no nonce, so a repeat posts again."""
    state, body = request.state, request.body
    if interaction := _answered_interaction(request):
        return interactions.follow_up(state, interaction, body, request.uploads)
    webhook, channel = get_webhook(request), _destination(request)
    if channel["type"] == ChannelType.FORUM:
        raise refusal(220001)
    if objects.is_thread(channel) and channel["thread_metadata"]["locked"]:
        raise refusal(160005)
    name = limits.webhook_name("username", body.get("username") or webhook["name"])
    author = objects.user(webhook["id"], name, bot=True)
    origin = {"webhook_id": webhook["id"], "application_id": webhook["application_id"]}
    body = body | {"message_reference": None}  # webhooks cannot reply
    message = messages.post(state, channel, author, body, request.uploads, **origin)
    return message if request.flag("wait") else None


@routes.add("GET", MESSAGE, public=True)
def get_webhook_message(request: Request) -> Json:
    wanted = request.args["message_id"]
    if interaction := _answered_interaction(request):
        if wanted == "@original":
            return request.state.message(interaction.original_id or "")
        is_ours = wanted in (interaction.original_id, *interaction.message_ids)
    else:
        where = get_webhook(request)["id"], _destination(request)["id"]
        message = request.state.message(wanted)
        is_ours = (message.get("webhook_id"), message["channel_id"]) == where
    if not is_ours:
        raise refusal(10008)
    return request.state.message(wanted)


@routes.add("PATCH", MESSAGE, public=True)
def update_webhook_message(request: Request) -> Json:
    return messages.edit(request.state, get_webhook_message(request), request.body, request.uploads)


@routes.add("DELETE", MESSAGE, public=True)
def delete_webhook_message(request: Request) -> None:
    messages.delete(request.state, get_webhook_message(request))


@routes.add("POST", "/interactions/{interaction_id}/{token}/callback", public=True)
def create_interaction_response(request: Request) -> Json | None:
    interaction = request.state.interactions.get(request.args["token"])
    if not interaction or interaction.id != request.args["interaction_id"]:
        raise refusal(10062)
    message = interactions.acknowledge(request.state, interaction, request.body, request.uploads)
    if not request.flag("with_response"):
        return None
    answer: Json = {"interaction": {"id": interaction.id, "type": interaction.kind}}
    if message:
        answer["interaction"] |= {
            "response_message_id": message["id"],
            "response_message_loading": bool(message["flags"] & LOADING),
            "response_message_ephemeral": bool(message["flags"] & EPHEMERAL),
        }
        if not message["flags"] & LOADING:
            answer["resource"] = {"type": request.body["type"], "message": message}
    return answer


def _answered_interaction(request: Request) -> Interaction | None:
    interaction = request.state.interactions.get(request.args["token"])
    if interaction:
        if not interaction.acked_at or interaction.bot.id != request.args["webhook_id"]:
            raise refusal(10015)
        if time.time() - interaction.sent_at > request.state.rules.interaction_lifetime_s:
            raise refusal(50027)
    return interaction


def _destination(request: Request) -> Json:
    home_id = get_webhook(request)["channel_id"]
    channel = request.state.channel(request.query.get("thread_id") or home_id)
    if home_id not in (channel["id"], channel["parent_id"]):
        raise refusal(10003)
    return channel
