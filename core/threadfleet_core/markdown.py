"""Putting other people's text into Discord's Markdown, so that it stays text."""

import re

ZERO_WIDTH_SPACE = "\u200b"

_BREAKS = re.compile(r"[\t-\r\x85\u2028\u2029]+")
# Direction marks could reorder the words around them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\*_~`|\[\]<]|^[>#+-]|:(?=//)|@(?=everyone|here)")
_LIST_NUMBER = re.compile(r"^(\d+)\.(?= )")


def one_line(text: str) -> str:
    """Without line breaks or control characters. Nothing is escaped."""
    return _CONTROLS.sub("", _BREAKS.sub(" ", text)).strip()


def plain(text: str) -> str:
    """Markdown that shows `text` literally, on one line. It can be twice as long."""
    return _LIST_NUMBER.sub(r"\1\\.", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def code(text: str) -> str:
    """Inline code, on one line."""
    text = one_line(text)
    if "`" not in text:
        return f"`{text or ' '}`"
    # Discord has no delimiter longer than two backticks, so no two may touch inside.
    return f"`` {re.sub('`(?=`)', '`' + ZERO_WIDTH_SPACE, text)} ``"


def shorten(text: str, limit: int) -> str:
    """At most `limit` code points, with an ellipsis if cut. Shorten first, then escape."""
    if len(text) <= limit:
        return text
    return text[: limit - 1].rstrip() + "…" if limit > 0 else ""
