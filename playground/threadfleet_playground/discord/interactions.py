"""Interactions: sending one to a bot, and taking the bot's answers."""

import secrets
import time
from collections.abc import Sequence
from enum import IntEnum

from . import limits, messages, permissions
from .errors import invalid_form, refusal
from .objects import EPHEMERAL, GUILD_ID, LOADING, ComponentType, Json, MessageType
from .state import Bot, Event, Interaction, InteractionType, State, Upload


class Callback(IntEnum):
    MESSAGE = 4
    DEFERRED_MESSAGE = 5
    DEFERRED_UPDATE = 6
    UPDATE = 7
    CHOICES = 8
    MODAL = 9


def begin(
    state: State,
    kind: InteractionType,
    name: str,
    data: Json,
    *,
    bot: Bot,
    user_id: str,
    channel_id: str,
    source: Json | None = None,
) -> Interaction:
    channel = state.channel(channel_id)
    token, source_id = secrets.token_hex(32), source["id"] if source else None
    interaction = Interaction(
        state.new_id(), token, kind, name, bot, user_id, channel_id, source_id
    )
    state.interactions[token] = interaction
    held = str(permissions.held(state, user_id, channel))
    payload = {
        "id": interaction.id,
        "application_id": bot.id,
        "type": kind,
        "data": data,
        "token": token,
        "version": 1,
        "guild_id": GUILD_ID,
        "guild": {"id": GUILD_ID, "locale": "en-US", "features": []},
        "channel_id": channel_id,
        "channel": channel | {"permissions": held},
        "member": state.members[user_id] | {"permissions": held},
        "app_permissions": str(permissions.held(state, bot.id, channel)),
        "locale": "en-US",
        "guild_locale": "en-US",
        "entitlements": [],
        "authorizing_integration_owners": {"0": GUILD_ID},
        "context": 0,
        "attachment_size_limit": limits.MAX_FILE_BYTES,
        **({"message": source} if source else {}),
    }
    state.emit(Event("INTERACTION_CREATE", payload, bot=bot))
    return interaction


def filled_in(components: list[Json], values: Json) -> list[Json]:
    """A modal's components as a client submits them."""

    def fill(node: Json) -> Json:
        filled = {"type": node["type"], "id": node["id"]}
        if "components" in node:
            return filled | {"components": filled_in(node["components"], values)}
        if "component" in node:
            return filled | {"component": fill(node["component"])}
        if "custom_id" not in node:
            return filled
        key, blank = ("value", "") if node["type"] == ComponentType.TEXT_INPUT else ("values", [])
        value = values.get(node["custom_id"], node.get("value", blank))
        if not value and node.get("required", True):
            raise ValueError(f"{node.get('label', node['custom_id'])} is required")
        return filled | {"custom_id": node["custom_id"], key: value}

    return [fill(node) for node in components]


def acknowledge(
    state: State, interaction: Interaction, body: Json, uploads: Sequence[Upload]
) -> Json | None:
    """Take the first answer, and return the message that it made or changed."""
    if interaction.acked_at:
        raise refusal(40060)
    if time.time() - interaction.sent_at > state.rules.ack_deadline_s:
        raise refusal(10062)
    kind, data, message = body.get("type"), body.get("data") or {}, None
    if kind not in (fitting := _fitting_callbacks(interaction)):
        raise invalid_form("type", "BASE_TYPE_CHOICES", f"Value must be one of {fitting}.")
    match kind:
        case Callback.MESSAGE:
            message = _reply(state, interaction, data, uploads)
        case Callback.DEFERRED_MESSAGE:
            message = _reply(state, interaction, {"flags": (data.get("flags") or 0) | LOADING}, ())
        case Callback.UPDATE:
            message = messages.edit(state, state.message(str(interaction.source_id)), data, uploads)
        case Callback.CHOICES:
            limits.check_choices(data.get("choices") or [])
            interaction.choices = data.get("choices") or []
        case Callback.MODAL:
            modal = data | {"components": messages.stored_components(data.get("components"))}
            limits.check_modal(modal)
            interaction.modal = modal
    interaction.acked_at = time.time()
    interaction.original_id = message["id"] if message else interaction.source_id
    return message


def follow_up(
    state: State, interaction: Interaction, body: Json, uploads: Sequence[Upload]
) -> Json:
    original = state.messages.get(interaction.original_id or "")
    if original and original["flags"] & LOADING:
        # The first follow-up fills a deferred reply, which stays as private as it was.
        return messages.edit(state, original, body, uploads)
    return _reply(state, interaction, body, uploads)


def _fitting_callbacks(interaction: Interaction) -> list[int]:
    if interaction.kind is InteractionType.AUTOCOMPLETE:
        return [Callback.CHOICES.value]
    fitting = [Callback.MESSAGE, Callback.DEFERRED_MESSAGE]
    if interaction.source_id:
        fitting += [Callback.DEFERRED_UPDATE, Callback.UPDATE]
    if interaction.kind is not InteractionType.MODAL_SUBMIT:
        fitting.append(Callback.MODAL)
    return [callback.value for callback in fitting]


def _reply(state: State, interaction: Interaction, body: Json, uploads: Sequence[Upload]) -> Json:
    bot, is_command = interaction.bot, interaction.kind is InteractionType.COMMAND
    cause = {
        "id": interaction.id,
        "type": interaction.kind,
        "name": interaction.name,
        "user": state.user(interaction.user_id),
    }
    message = messages.post(
        state,
        state.channel(interaction.channel_id),
        bot.user,
        body,
        uploads,
        type=MessageType.COMMAND_REPLY if is_command else MessageType.DEFAULT,
        flags=(body.get("flags") or 0) & EPHEMERAL,
        webhook_id=bot.id,
        application_id=bot.id,
        interaction=cause,
    )
    interaction.message_ids.append(message["id"])
    return message
