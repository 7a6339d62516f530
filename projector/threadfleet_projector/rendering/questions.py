"""An agent's questions: buttons for a few choices, a menu for more, and a form for the rest."""

from threadfleet_core.buttons import Button
from threadfleet_core.events import Form, FormField, PermissionRequest
from threadfleet_core.forms import count_range, sole_choice
from threadfleet_core.markdown import plain, shorten
from threadfleet_projector.rendering.permissions import Asking, enclose, small_print
from threadfleet_projector.rendering.posts import (
    Body,
    Component,
    Style,
    button,
    button_rows,
    fitted,
    mention,
)

_MOST_CHARACTERS = 1500
_MOST_BUTTONS = 5


def ask(request: PermissionRequest, form: Form, session: str, notify: tuple[str, ...]) -> Asking:
    lines = _lines(request.title, form)
    text, enclosure = "\n".join(map(plain, lines)), None
    if len(text) > _MOST_CHARACTERS:
        text = fitted(request.title, 300) + "\n**The whole question is attached above.**"
        enclosure = enclose({"question.txt": "\n".join(lines)})
    subject = f": {text}"
    opening = " ".join([*map(mention, notify), "**Question**"])
    body = Body(
        content=opening + subject + small_print(request),
        components=_controls(form, Button("pick", session, request.id)),
        notify=notify,
    )
    return Asking(body, subject, [enclosure] if enclosure else [])


def _lines(message: str, form: Form) -> list[str]:
    """Whatever a button or a menu might cut short. The form explains its own optional text."""
    lines = message.strip().splitlines() or ["The agent needs an answer."]
    for field in form.fields:
        if field.description and (field.choices or field.required):
            lines.append(f"{field.title}: {field.description}")
        lines += [
            f"• {it.label}: {it.description}".removesuffix(": ")
            for it in field.choices
            if it.description or len(it.label) > 80
        ]
    return lines


def _controls(form: Form, pick: Button) -> list[Component]:
    skip = button("Skip", Style.SECONDARY, pick._replace(action="skip"))
    opener = pick._replace(action="form")
    if not form.fields:
        return button_rows([button("Continue", Style.PRIMARY, pick), skip])
    if (position := sole_choice(form)) is None:
        return button_rows([button("Answer…", Style.PRIMARY, opener), skip])
    other = [button("Other…", Style.SECONDARY, opener)] if len(form.fields) > 1 else []
    return _choices(form.fields[position], pick) + button_rows([*other, skip])


def _choices(field: FormField, pick: Button) -> list[Component]:
    labels = list(enumerate(it.label for it in field.choices))
    if field.kind == "one" and len(labels) <= _MOST_BUTTONS:
        return button_rows(
            [button(label, Style.PRIMARY, pick._replace(choice=str(at))) for at, label in labels]
        )
    least, most = count_range(field)
    menu = {
        "type": 3,
        "custom_id": pick.custom_id,
        "placeholder": shorten(field.title, 150),
        "options": [{"label": shorten(label, 100), "value": str(at)} for at, label in labels],
        "min_values": least,
        "max_values": most,
    }
    return button_rows([menu])
