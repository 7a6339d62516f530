"""Permission prompts. A person must be able to see exactly what they approve."""

import re
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from threadfleet_core.buttons import Button
from threadfleet_core.events import PermissionDecided, PermissionOption, PermissionRequest
from threadfleet_core.markdown import one_line, plain
from threadfleet_projector.rendering.fences import CLOSER, FENCE, defuse
from threadfleet_projector.rendering.posts import (
    MAX_FILE_BYTES,
    Attachment,
    Body,
    Component,
    Style,
    button,
    button_rows,
    by,
    fitted,
    mention,
)

_MOST_CHARACTERS = 1200
_MOST_LINES = 40
_PREVIEW_CHARACTERS = 300
_PREVIEW_LINES = 8
_LONGEST_TITLE = 200
_MENTIONS_IN_PROMPT = 8
_MENTIONS_IN_MESSAGE = 75
_HEADING = "**Permission needed**"

# Unicode calls these printable, yet they draw nothing: fillers and variation selectors.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_BUTTONS = {
    "allow_once": ("Allow", Style.SUCCESS),
    "allow_session": ("Allow for this session", Style.SECONDARY),
    "allow_always": ("Always allow", Style.SECONDARY),
    "reject_once": ("Deny", Style.DANGER),
    "reject_always": ("Always deny", Style.SECONDARY),
}
_VERDICTS = {
    "allow_once": "✓ **Allowed**{by}",
    "allow_session": "✓ **Allowed for this session**{by}",
    "answered": "✓ **Answered**{by}",
    "skipped": "■ **Skipped**{by}",
    "allow_always": "✓ **Always allowed**{by}",
    "reject_once": "✗ **Denied**{by}",
    "reject_always": "✗ **Always denied**{by}",
    "expired": "✗ **Expired** with no answer, so not allowed",
    "withdrawn": "■ **Withdrawn** before anyone answered",
}


@dataclass(slots=True)
class Prompt:
    """What is needed to edit a prompt once it is decided."""

    key: str
    to: str
    run: str
    subject: str  # the part of the message below its first words

    def decided(self, decision: PermissionDecided) -> Body:
        verdict = _VERDICTS[decision.outcome].format(by=by(decision.by))
        answer = f"\n> {fitted(decision.answer, 300)}" if decision.answer else ""
        return Body(content=verdict + self.subject + answer)


class Asking(NamedTuple):
    body: Body
    subject: str
    # Files go in a message of their own: an edit may replace the prompt before it is sent.
    before: list[Body]


class _Part(NamedTuple):
    file_name: str
    language: str
    text: str


def ask(request: PermissionRequest, session: str, notify: tuple[str, ...]) -> Asking:
    candidates = (
        _Part("command.txt", "sh", reveal(request.command)),
        _Part("change.diff", "diff", reveal(request.diff)),
        _Part("input.txt", "", reveal(request.detail)),
    )
    parts = [part for part in candidates if part.text.strip()]
    title = request.title.strip() or "Use a tool"
    if request.command and one_line(title).rstrip("…") in one_line(request.command):
        title = "Run a command"
    if not parts and len(plain(reveal(title))) > _LONGEST_TITLE:
        parts = [_Part("request.txt", "", reveal(title))]  # it is all there is to go on
    subject = f": {fitted(reveal(title), _LONGEST_TITLE)}"
    options = list(enumerate(request.options))
    enclosure = None

    if _can_show_whole(parts):
        subject += "".join(_block(part.language, part.text) for part in parts)
    else:
        subject += "".join(_block(part.language, _preview(part.text)) for part in parts)
        enclosure = enclose({part.file_name: part.text for part in parts})
        if enclosure:
            subject += "\n**This is only a preview.** The exact text is attached above."
        else:
            subject += "\n**This is too large to show or attach, so it cannot be allowed here.**"
            options = [(at, option) for at, option in options if option.kind.startswith("reject")]

    scopes = {"allow_always": "Always allow", "allow_session": "For this session"}
    notes = [
        f"{scopes[option.kind]}: {fitted(option.name, 120)}"
        for _, option in options
        if option.kind in scopes and option.name.lower() not in ("", "always allow")
    ]
    *calls, call = _calls(request, notify)
    content = call.content + subject + small_print(request, *notes[:1])
    components = _buttons(options, session, request.id)
    body = call.model_copy(update={"content": content, "components": components})
    return Asking(body, subject, [*calls, enclosure] if enclosure else calls)


def small_print(request: PermissionRequest, *notes: str) -> str:
    expiry = [f"Expires <t:{request.expires_at}:R>"] if request.expires_at else []
    return f"\n-# {' · '.join([*expiry, *notes])}" if expiry or notes else ""


def _calls(request: PermissionRequest, requester: tuple[str, ...]) -> list[Body]:
    """Headings that notify whoever can decide. The last is the prompt's, which has little room."""
    users, roles = request.approvers, request.approver_roles
    if len(users) + len(roles) <= _MENTIONS_IN_PROMPT:
        return [_call(users if users or roles else requester, roles)]
    step = _MENTIONS_IN_MESSAGE
    return [
        *(_call(users[at : at + step], ()) for at in range(0, len(users), step)),
        *(_call((), roles[at : at + step]) for at in range(0, len(roles), step)),
        _call((), ()),
    ]


def _call(users: tuple[str, ...], roles: tuple[str, ...]) -> Body:
    content = " ".join([*map(mention, users), *(f"<@&{role}>" for role in roles), _HEADING])
    return Body(content=content, notify=users, notify_roles=roles)


def reveal(text: str) -> str:
    """Spell out each character that is invisible or could reorder the others."""
    hidden = {
        ord(char): f"⟦U+{ord(char):04X}⟧"
        for char in set(text) - {"\n", "\t"}
        if not char.isprintable() or _BLANKS.match(char)
    }
    return text.translate(hidden) if hidden else text


def _can_show_whole(parts: list[_Part]) -> bool:
    text = "\n".join(part.text for part in parts)
    # A code block cannot hold three backticks as they are.
    return len(text) <= _MOST_CHARACTERS and text.count("\n") <= _MOST_LINES and FENCE not in text


def _block(language: str, text: str) -> str:
    return f"\n{FENCE}{language}\n" + text.removesuffix("\n") + CLOSER


def _preview(text: str) -> str:
    start = "\n".join(text[:_PREVIEW_CHARACTERS].split("\n")[:_PREVIEW_LINES])
    return defuse(start if start == text else f"{start}\n…")


def enclose(texts: dict[str, str]) -> Body | None:
    contents = {name: text.encode() for name, text in texts.items()}
    if sum(map(len, contents.values())) > MAX_FILE_BYTES:
        return None
    files = tuple(
        Attachment(name=name, base64=b64encode(content).decode())
        for name, content in contents.items()
    )
    return Body(content="-# The request below, in full", files=files)


def _buttons(
    options: list[tuple[int, PermissionOption]], session: str, request_id: str
) -> list[Component]:
    kinds = Counter(option.kind for _, option in options)
    buttons = []
    for kind, (label, style) in _BUTTONS.items():
        for position, option in options:
            if option.kind == kind:
                text = label if kinds[option.kind] == 1 else f"{label}: {one_line(option.name)}"
                meaning = Button("permit", session, request_id, str(position))
                buttons.append(button(text, style, meaning))
    return button_rows(buttons)
