"""The answers to an agent's question: which can be given at one click, and which are valid."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from threadfleet_core.errors import Refusal
from threadfleet_core.events import Answers, Form, FormField
from threadfleet_core.markdown import plain, shorten

# Discord's limits on a form and a menu.
MOST_FIELDS = 5
MOST_CHOICES = 25


class Filled(NamedTuple):
    answers: Answers
    summary: str


def sole_choice(form: Form) -> int | None:
    """The position of a list of choices that answers the question by itself."""
    needed = [at for at, field in enumerate(form.fields) if field.choices or field.required]
    return needed[0] if len(needed) == 1 and form.fields[needed[0]].choices else None


def count_range(field: FormField) -> tuple[int, int]:
    """How many choices may be picked, if any are."""
    if field.kind != "many":
        return 1, 1
    most = max(1, int(min(field.most or MOST_CHOICES, len(field.choices))))
    return min(max(1, int(field.least or 1)), most), most


def fill(form: Form, entries: Mapping[int, Sequence[str]]) -> Filled:
    """`entries` has, by each field's position, its text or the positions of its choices."""
    answers: Answers = {}
    shown = []
    for position, field in enumerate(form.fields):
        entry = [it for it in entries.get(position, ()) if it.strip()]
        if not entry:
            if field.required:
                raise _invalid(field, "needs an answer")
        elif field.choices:
            picked = [field.choices[int(at)] for at in entry]
            values = [it.value for it in picked]
            answers[field.key] = values if field.kind == "many" else values[0]
            shown.append(", ".join(it.label for it in picked))
        else:
            answers[field.key] = _typed(field, entry[0])
            shown.append(entry[0])
    return Filled(answers, shorten(" · ".join(shown), 300))


def _typed(field: FormField, text: str) -> str | float:
    is_text = field.kind == "text"
    size = len(text) if is_text else _number(field, text)
    unit = " characters long" if is_text else ""
    if field.least is not None and size < field.least:
        raise _invalid(field, f"must be at least {field.least:g}{unit}")
    if field.most is not None and size > field.most:
        raise _invalid(field, f"must be at most {field.most:g}{unit}")
    return text if is_text else size


def _number(field: FormField, text: str) -> float:
    try:
        number = int(text) if field.kind == "integer" else float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < 2**53:
        raise _invalid(field, f"must be a {'whole ' * (field.kind == 'integer')}number")
    return number


def _invalid(field: FormField, why: str) -> Refusal:
    return Refusal(f"**{plain(shorten(field.title, 80))}** {why}. The question is still open.")
