"""ACP's elicitation as a question for a person, and the reply to it."""

from typing import Any

from threadfleet_core.events import (
    FieldChoice,
    Form,
    FormField,
    PermissionOption,
    PermissionRequest,
)
from threadfleet_core.forms import MOST_CHOICES, MOST_FIELDS
from threadfleet_workers.backends.acp_json import Json, line, mapping, mappings, member, string
from threadfleet_workers.backends.interface import FilledForm

SKIP = PermissionOption(id="decline", name="Skip", kind="reject_once")
_YES_OR_NO = (FieldChoice(value=True, label="Yes"), FieldChoice(value=False, label="No"))
# For each type of JSON Schema's: our kind, and the names of its bounds.
_TYPES: dict[str, tuple[Any, str, str]] = {
    "string": ("text", "minLength", "maxLength"),
    "number": ("number", "minimum", "maximum"),
    "integer": ("integer", "minimum", "maximum"),
    "boolean": ("one", "", ""),
    "array": ("many", "minItems", "maxItems"),
}


def question(params: Json, request_id: str) -> PermissionRequest | None:
    """The event for the `params` of an elicitation/create, unless Discord cannot ask it."""
    schema = mapping(params.get("requestedSchema"))
    required = _items(schema.get("required"))
    fields = {
        key: _field(key, mapping(it), required=key in required)
        for key, it in mapping(schema.get("properties")).items()
    }
    usable = [it for it in fields.values() if it]
    needed = [it for it in usable if it.required or it.choices]
    is_lacking = any(key in required for key, it in fields.items() if not it)
    is_empty = bool(fields) and not usable
    if params.get("mode", "form") != "form" or is_lacking or is_empty or len(needed) > MOST_FIELDS:
        return None
    # Optional text gives way when the form is full.
    kept = [*needed, *(it for it in usable if it not in needed)][:MOST_FIELDS]
    form = Form(fields=tuple(it for it in usable if it in kept))
    title = string(params.get("message"))
    return PermissionRequest(id=request_id, title=title, form=form, options=(SKIP,))


def response(reply: PermissionOption | None) -> Json:
    if isinstance(reply, FilledForm):
        return {"action": "accept", "content": reply.answers}
    return {"action": "decline" if reply else "cancel"}


def _field(key: str, schema: Json, *, required: bool) -> FormField | None:
    type_ = string(schema.get("type"))
    # An answer is shown in the thread, which is no place for a secret.
    if type_ not in _TYPES or member(schema, "_meta", "codex", "isSecret"):
        return None
    kind, least, most = _TYPES[type_]
    listed = mapping(schema.get("items")) if kind == "many" else schema
    choices = _YES_OR_NO if type_ == "boolean" else _choices(listed)
    if len(choices) > MOST_CHOICES or (kind == "many" and not choices):
        return None
    return FormField(
        key=string(key),
        title=line(schema.get("title")) or line(key) or "Answer",
        description=line(schema.get("description")),
        kind="one" if choices and kind != "many" else kind,
        choices=choices,
        required=required,
        least=_bound(schema.get(least)),
        most=_bound(schema.get(most)),
    )


def _choices(schema: Json) -> tuple[FieldChoice, ...]:
    titled = mappings(schema.get("oneOf") or schema.get("anyOf"))
    return tuple(
        FieldChoice(
            value=string(it["const"]),
            label=line(it.get("title")) or line(it["const"]) or "(empty)",
            description=line(it.get("description")),
        )
        for it in titled or [{"const": value} for value in _items(schema.get("enum"))]
        if isinstance(it.get("const"), str)
    )


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _bound(value: object) -> float | None:
    return value if isinstance(value, int | float) and abs(value) < 2**53 else None
