"""People's replies to what an agent is waiting for: a permission, or an answer."""

from typing import Any, cast

from discord import SelectOption, TextStyle, ui

from threadfleet_core.buttons import Button
from threadfleet_core.events import Form, FormField
from threadfleet_core.forms import count_range, fill, sole_choice
from threadfleet_core.markdown import shorten
from threadfleet_core.store.approvals import Decision
from threadfleet_gateway.calls import Call, Reply, answered, answered_to_anyone

_ALREADY = {
    "allow_once": "was already allowed by <@{by}>",
    "allow_session": "was already allowed for this session by <@{by}>",
    "allow_always": "was already allowed by <@{by}>",
    "reject_once": "was already denied by <@{by}>",
    "reject_always": "was already denied by <@{by}>",
    "answered": "was already answered by <@{by}>",
    "skipped": "was already skipped by <@{by}>",
    "expired": "expired before anyone answered, and was denied. Ask the agent to try again",
    "withdrawn": "was withdrawn, because its turn has ended or the agent has moved on",
}


@answered_to_anyone
async def decide(call: Call, button: Button) -> Reply:
    session = await call.store.sessions.find(button.session)
    call.policy.check_decides(call.person, session.project if session else "")
    decision = await call.store.approvals.decide(
        call.idem, button.session, button.subject, choice=int(button.choice), by=call.person.id
    )
    return _if_late(decision)


@answered
async def answer(call: Call, button: Button) -> Reply:
    session, stored = await call.session(button.session), call.store.approvals
    form = await stored.question(session.id, button.subject)
    if isinstance(form, Decision):
        return _if_late(form)
    if button.action == "form":
        return _modal(form, button._replace(action="submit"))
    filled = None if button.action == "skip" else fill(form, _entries(call, form, button))
    return _if_late(
        await stored.answer(call.idem, session.id, button.subject, filled, by=call.person.id)
    )


def _if_late(decision: Decision) -> str | None:
    already = _ALREADY[decision.outcome].format(by=decision.by)
    return f"That request {already}." if decision.late else None


def _entries(call: Call, form: Form, button: Button) -> dict[int, list[str]]:
    data = cast(dict[str, Any], call.interaction.data)
    if button.action == "pick":
        position = sole_choice(form)
        return {} if position is None else {position: data.get("values") or [button.choice]}
    inputs = (label["component"] for label in data["components"])
    return {int(it["custom_id"]): it.get("values") or [it.get("value") or ""] for it in inputs}


def _modal(form: Form, submit: Button) -> ui.Modal:
    modal = ui.Modal(title="Answer the agent", custom_id=submit.custom_id)
    for position, field in enumerate(form.fields):
        modal.add_item(
            ui.Label(
                text=shorten(field.title, 45),
                description=shorten(field.description, 100) or None,
                component=_input(field, str(position)),
            )
        )
    modal.stop()  # Any gateway may get the submission, so this one need not remember the form.
    return modal


def _input(field: FormField, name: str) -> ui.Item[Any]:
    if not field.choices:
        style = TextStyle.paragraph if field.kind == "text" else TextStyle.short
        return ui.TextInput(custom_id=name, style=style, required=field.required)
    options = [
        SelectOption(
            label=shorten(it.label, 100),
            value=str(at),
            description=shorten(it.description, 100) or None,
        )
        for at, it in enumerate(field.choices)
    ]
    least, most = count_range(field)
    return ui.Select(
        custom_id=name, options=options, required=field.required, min_values=least, max_values=most
    )
