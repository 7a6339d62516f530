"""Discord's limits on sizes and shapes. Lengths count code points."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .errors import invalid_form, refusal
from .objects import COMPONENTS_V2, LOADING, ComponentType, Json, embed_texts, walk

MAX_FILE_BYTES = 10 << 20
MAX_REQUEST_BYTES = 25 << 20
LINK_STYLE = 5


def text(field: str, value: Any, most: int, least: int = 0) -> str:
    value = "" if value is None else value
    if not isinstance(value, str):
        raise invalid_form(field, "STRING_TYPE_CONVERT", "Could not interpret the value as text.")
    if least and not (least <= len(value.strip()) and len(value) <= most):
        message = f"Must be between {least} and {most} in length."
        raise invalid_form(field, "BASE_TYPE_BAD_LENGTH", message)
    if len(value) > most:
        raise invalid_form(field, "BASE_TYPE_MAX_LENGTH", f"Must be {most} or fewer in length.")
    return value


def count(field: str, items: Sequence[Any] | None, most: int, least: int = 0) -> None:
    if not least <= len(items or ()) <= most:
        message = f"Must be between {least} and {most} in length."
        raise invalid_form(field, "BASE_TYPE_BAD_LENGTH", message)


def unique(field: str, values: list[Any], code: str) -> None:
    if repeated := [value for value, times in Counter(values).items() if times > 1]:
        raise invalid_form(field, code, f"{repeated[0]!r} is used twice.")


def check_message(message: Json) -> None:
    text("content", message["content"], 2000)
    count("attachments", message["attachments"], 10)
    _check_embeds(message["embeds"])
    components = message["components"]
    if message["flags"] & COMPONENTS_V2:
        if message["content"] or message["embeds"]:
            reason = "Content and embeds cannot be used with IS_COMPONENTS_V2."
            raise invalid_form("content", "MESSAGE_CANNOT_USE_LEGACY_FIELDS", reason)
        count("components", list(walk(components)), 40)
        text("components", "".join(node.get("content", "") for node in walk(components)), 4000)
    else:
        count("components", components, 5)
        if any(node["type"] != ComponentType.ROW for node in components):
            raise invalid_form("components", "UNION_TYPE_CHOICES", "Must be action rows.")
    check_components(components)
    filled = any(message[key] for key in ("content", "embeds", "components", "attachments"))
    if not filled and not message["flags"] & LOADING:
        raise refusal(50006)


def _check_embeds(embeds: list[Json]) -> None:
    count("embeds", embeds, 10)
    for embed in embeds:
        text("embeds.title", embed.get("title"), 256)
        text("embeds.description", embed.get("description"), 4096)
        text("embeds.footer", embed.get("footer", {}).get("text"), 2048)
        count("embeds.fields", embed.get("fields"), 25)
        for field in embed.get("fields") or []:
            text("embeds.fields.name", field.get("name"), 256)
            text("embeds.fields.value", field.get("value"), 1024)
    text("embeds", "".join(embed_texts(embeds)), 6000)


def check_components(components: list[Json]) -> None:
    nodes = list(walk(components))
    custom_ids = [node["custom_id"] for node in nodes if node.get("custom_id")]
    unique("components", custom_ids, "COMPONENT_CUSTOM_ID_DUPLICATED")
    unique("components", [node["id"] for node in nodes], "COMPONENT_ID_DUPLICATED")
    for node in nodes:
        match node["type"]:
            case ComponentType.ROW:
                children = node.get("components") or []
                only_buttons = all(child["type"] == ComponentType.BUTTON for child in children)
                count("components.components", children, 5 if only_buttons else 1, 1)
            case ComponentType.BUTTON:
                text("components.label", node.get("label"), 80, 0 if node.get("emoji") else 1)
                if node.get("style") == LINK_STYLE:
                    text("components.url", node.get("url"), 512, 1)
                else:
                    text("components.custom_id", node.get("custom_id"), 100, 1)
            case ComponentType.SELECT:
                _check_select(node)
            case ComponentType.TEXT_INPUT:
                text("components.custom_id", node.get("custom_id"), 100, 1)
                text("components.label", node.get("label"), 45)
                text("components.placeholder", node.get("placeholder"), 100)
                text("components.value", node.get("value"), 4000)
            case ComponentType.TEXT:
                text("components.content", node.get("content"), 4000, 1)
            case ComponentType.LABEL:
                text("components.label", node.get("label"), 45, 1)


def _check_select(menu: Json) -> None:
    text("components.custom_id", menu.get("custom_id"), 100, 1)
    text("components.placeholder", menu.get("placeholder"), 150)
    count("components.options", menu.get("options"), 25, max(1, menu["max_values"]))
    for option in menu["options"]:
        text("components.options.label", option.get("label"), 100, 1)
        text("components.options.value", option.get("value"), 100, 1)
        text("components.options.description", option.get("description"), 100)
    values = [option["value"] for option in menu["options"]]
    unique("components.options", values, "SELECT_COMPONENT_OPTION_VALUE_DUPLICATED")


def check_modal(modal: Json) -> None:
    text("custom_id", modal.get("custom_id"), 100, 1)
    text("title", modal.get("title"), 45, 1)
    count("components", modal["components"], 5, 1)
    check_components(modal["components"])


def check_choices(choices: list[Json]) -> None:
    count("choices", choices, 25)
    for choice in choices:
        text("choices.name", choice.get("name"), 100, 1)
        text("choices.value", str(choice["value"]), 100)


def check_command(command: Json) -> None:
    """Also fits subcommands and options, which follow the same rules."""
    name = text("name", command.get("name"), 32, 1)
    if name != name.lower() or not re.fullmatch(r"[-\w]+", name):
        raise invalid_form("name", "APPLICATION_COMMAND_INVALID_NAME", f"{name!r} is invalid.")
    text("description", command.get("description"), 100, 1)
    check_choices(command.get("choices") or [])
    options = command.get("options") or []
    count("options", options, 25)
    for option in options:
        check_command(option)
    unique("options", [o["name"] for o in options], "APPLICATION_COMMAND_OPTIONS_NAME_INVALID")
    required = [bool(option.get("required")) for option in options]
    if required != sorted(required, reverse=True):
        reason = "Required options must be placed before non-required options."
        raise invalid_form("options", "APPLICATION_COMMAND_OPTIONS_REQUIRED_INVALID", reason)


def webhook_name(field: str, value: Any) -> str:
    name = text(field, value, 80, 1)
    if word := re.search("clyde|discord", name, re.IGNORECASE):
        raise invalid_form(field, "USERNAME_INVALID_CONTAINS", f"Cannot contain {word[0]!r}.")
    return name
