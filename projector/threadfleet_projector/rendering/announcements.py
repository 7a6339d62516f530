"""Messages that are posted once and never change."""

import re

from threadfleet_core.buttons import Button
from threadfleet_core.events import Bound, Closed, File, ThreadRequested
from threadfleet_core.markdown import code, shorten
from threadfleet_projector.rendering.formatter import Formatter
from threadfleet_projector.rendering.pages import Page
from threadfleet_projector.rendering.posts import (
    MAX_CONTENT,
    MAX_FILE_BYTES,
    Attachment,
    Body,
    Style,
    button,
    button_rows,
    by,
    fitted,
    mention,
)

_LONGEST_NAME = 100
_CLOSINGS = {
    "requested": "Session closed{by}.",
    "finished": "Session closed: its one task is over.",
    "idle": "Session closed: it reached its idle limit.",
    "max_age": "Session closed: it reached its age limit.",
    "archived": "Session closed: the thread was archived.",
    "deleted": "Session closed: its conversation was deleted.",
    "failed": "Session closed: it could not do its task.",
}


def starter(request: ThreadRequested) -> Body:
    """The channel message on which a session's thread is opened."""
    agent = f"**{fitted(request.agent, _LONGEST_NAME)}** session"
    heading = f"{agent} for {mention(request.owner)}" if request.owner else agent
    task = fitted(request.task, 600)
    return Body(content=f"{heading}\n> {task}" if task else heading)


def bound(event: Bound) -> Body:
    what_next = (
        "It will do one task, then close."
        if event.oneshot
        else "Messages here go to it. `/acp cancel` stops a turn and `/acp close` ends the session."
    )
    agent = fitted(event.agent, _LONGEST_NAME)
    return Body(content=f"**{agent}** is here. {what_next}\n-# Session {code(event.session)}")


def closed(event: Closed, session: str) -> Body:
    closing = _CLOSINGS[event.reason].format(by=by(event.by))
    reopen = button("Reopen", Style.SECONDARY, Button("reopen", session, ""))
    content = (
        f"{closing}\n-# {code(session)} can be reopened for a while. `/acp spawn` starts a new one."
    )
    return Body(content=content, components=button_rows([reopen]))


def notice(text: str, limit: int) -> list[Body]:
    formatter, page = Formatter(), Page()
    contents = [*page.write(formatter.feed(text) + formatter.finish(), limit), page.turn()]
    return [Body(content=content) for content in contents if content]


def file(event: File) -> Body:
    name = re.sub(r"[^\w.-]+", "_", event.name.rpartition("/")[2])[-_LONGEST_NAME:] or "file"
    caption = shorten(event.caption.strip(), MAX_CONTENT // 2)
    if len(event.base64.rstrip("=")) * 3 // 4 > MAX_FILE_BYTES:
        apology = f"⚠ {code(name)} is over Discord's limit of {MAX_FILE_BYTES >> 20} MiB."
        return Body(content=f"{caption}\n{apology}".lstrip())
    attachment = Attachment(name=name, base64=event.base64)
    return Body(content=caption or f"-# {code(name)}", files=(attachment,))
