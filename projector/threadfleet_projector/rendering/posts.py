"""What rendering asks delivery to do, and the limits that Discord sets on it."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from threadfleet_core.buttons import Button
from threadfleet_core.events import Value
from threadfleet_core.markdown import plain, shorten

MAX_CONTENT = 2000
MAX_FILE_BYTES = 10 * 2**20
_MAX_LABEL = 80
_BUTTONS_IN_ROW = _ROWS = 5

Component = dict[str, Any]


class Attachment(Value):
    name: str
    base64: str


class Body(Value):
    content: str
    components: list[Component] = []
    files: tuple[Attachment, ...] = ()  # only in a message that is never edited
    notify: tuple[str, ...] = ()  # the users who may be pinged
    notify_roles: tuple[str, ...] = ()


class Post(Value):
    """The message called `key`, in conversation `to`, should now look like this."""

    key: str
    to: str
    body: Body
    final: bool = False  # it will never change again
    lazy: bool = False  # it only adds progress, so it may be delayed and coalesced
    from_agent: bool = False


Outbox = dict[str, Post]
"""The latest Post of each key, in the order in which the keys first came."""


def add_post(outbox: Outbox, post: Post) -> None:
    """A newer post takes the place, and the urgency, of an earlier one for the same message."""
    earlier = outbox.get(post.key)
    if earlier and post.lazy and not earlier.lazy:
        post = post.model_copy(update={"lazy": False})
    outbox[post.key] = post


class Style(IntEnum):
    PRIMARY = 1
    SECONDARY = 2
    SUCCESS = 3
    DANGER = 4


def button(label: str, style: Style, meaning: Button) -> Component:
    return {
        "type": 2,
        "style": style.value,
        "label": shorten(label, _MAX_LABEL),
        "custom_id": meaning.custom_id,
    }


def button_rows(buttons: Sequence[Component]) -> list[Component]:
    starts = range(0, len(buttons), _BUTTONS_IN_ROW)[:_ROWS]
    return [{"type": 1, "components": list(buttons[at : at + _BUTTONS_IN_ROW])} for at in starts]


def mention(user: str) -> str:
    """Shows a user's name. It pings only those in `Body.notify`."""
    return f"<@{user}>" if user.isdecimal() else fitted(user, 80)


def by(user: str) -> str:
    return f" by {mention(user)}" if user else ""


def fitted(text: str, limit: int, escape: Callable[[str], str] = plain) -> str:
    """`text` escaped, and shortened until it fits with its escapes."""
    keep = limit
    while (excess := len(escaped := escape(shorten(text, keep))) - limit) > 0 and keep > 1:
        keep = max(1, min(keep, len(text)) - (excess + 1) // 2)
    return escaped
