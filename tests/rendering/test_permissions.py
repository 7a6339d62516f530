from base64 import b64decode

import pytest

from tests.rendering.view import ASKER, OTHER, View, buttons
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import (
    Error,
    Form,
    PermissionDecided,
    PermissionOption,
    PermissionRequest,
    RunStarted,
)

KINDS = ("reject_always", "allow_always", "reject_once", "allow_once")
OPTIONS = [PermissionOption(id=kind, name="", kind=kind) for kind in KINDS]


def asked(seconds=0, **fields):
    view = View()
    view.send(RunStarted(requester=ASKER))
    view.seconds = seconds
    view.send(PermissionRequest(**{"id": "p1", "title": "Clean up", "options": OPTIONS} | fields))
    return view


def test_a_prompt_waits_and_then_records_the_decision():
    view = asked(command="rm -r *_old", expires_at=1_800_000_600)
    subject = ": Clean up\n```sh\nrm -r *_old\n```"
    [prompt] = view.posts()
    assert prompt.body.content == f"**Permission needed**{subject}\n-# Expires <t:1800000600:R>"
    assert list(buttons(prompt).items()) == [
        ("Allow", "permit:s1:p1:3"),
        ("Always allow", "permit:s1:p1:1"),
        ("Deny", "permit:s1:p1:2"),
        ("Always deny", "permit:s1:p1:0"),
    ]
    assert (prompt.lazy, view.state.typing_in) == (False, "")

    [edit] = view.send(PermissionDecided(id="p1", outcome="reject_once", by=OTHER), to="elsewhere")
    assert (edit.key, edit.to, edit.final) == (prompt.key, "thread", True)
    assert edit.body.content == f"✗ **Denied** by <@{OTHER}>{subject}"
    assert (edit.body.components, view.state.typing_in) == ([], "thread")


def test_a_prompt_late_in_a_turn_notifies():
    assert asked(seconds=90).posts()[0].body.notify == (ASKER,)


def test_buttons_do_not_outlive_their_run():
    prompt, _ = asked().send(Error.of(AgentFailure(Cause.WORKER_LOST)))
    assert "Withdrawn" in prompt.body.content
    assert prompt.body.components == []


def test_options_of_one_kind_are_told_apart():
    options = [PermissionOption(id=str(n), name=f"way {n}", kind="allow_once") for n in range(7)]
    [prompt] = asked(options=options).posts()
    assert list(buttons(prompt)) == [f"Allow: way {n}" for n in range(7)]
    assert [len(row["components"]) for row in prompt.body.components] == [5, 2]


def test_hidden_characters_are_spelled_out():
    [text] = asked(command="ls\u202e\r\u200b\xa0\u3164\té漢").texts()
    assert "ls⟦U+202E⟧⟦U+000D⟧⟦U+200B⟧⟦U+00A0⟧⟦U+3164⟧\té漢" in text


@pytest.mark.parametrize(
    "fields",
    [
        {"diff": "+line\n" * 500},
        {"command": "ls" + "\n" * 100 + "rm x"},
        {"command": "echo '```'"},
        {"title": "Fetch " + "x" * 3000},
    ],
)
def test_what_cannot_be_shown_exactly_is_attached(fields):
    view = asked(**fields)
    view.send(PermissionDecided(id="p1", outcome="expired"))
    enclosure, prompt = view.posts()
    assert [b64decode(file.base64).decode() for file in enclosure.body.files] == [*fields.values()]
    assert "only a preview" in prompt.body.content
    assert prompt.body.content.count("```") == 2


def test_what_cannot_be_seen_cannot_be_allowed():
    [prompt] = asked(diff="+" * 11_000_000).posts()
    assert list(buttons(prompt)) == ["Deny", "Always deny"]


def test_the_longest_prompts_fit():
    options = [PermissionOption(id="a", name="_" * 999, kind="allow_always")]
    for size in (399, 5000):
        parts = dict.fromkeys(("command", "diff", "detail"), "x" * size)
        view = asked(90, title="_" * 999, options=options, expires_at=1_800_000_600, **parts)
        assert 1300 < len(view.texts()[-1]) <= 2000


@pytest.mark.parametrize("count", [1, 4, 200])
def test_the_approvers_are_notified_once_and_the_requester_is_not(count):
    users, roles = ([str(start + n) for n in range(count)] for start in (10**19, 2 * 10**19))
    posts = asked(
        90, title="_" * 999, command="x" * 1200, approvers=users, approver_roles=roles
    ).posts()
    assert [it for post in posts for it in post.body.notify] == users
    assert [it for post in posts for it in post.body.notify_roles] == roles
    assert sum(post.body.content.count("<@") for post in posts) == 2 * count


@pytest.mark.parametrize(("size", "messages"), [(750, 1), (751, 2)])
def test_a_long_question_and_its_answer_fit(size, messages):
    view = asked(90, title="_" * size, form=Form(fields=()), expires_at=1_800_000_600)
    assert list(buttons(view.posts()[-1])) == ["Continue", "Skip"]
    view.send(PermissionDecided(id="p1", outcome="answered", by=OTHER, answer="*" * 300))
    assert len(view.posts()) == messages
