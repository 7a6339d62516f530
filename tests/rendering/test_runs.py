"""Progress, endings and the messages around a run."""

import pytest

from tests.rendering.view import ASKER, OTHER, View, buttons
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import (
    Bound,
    Closed,
    Done,
    Error,
    File,
    PlanStep,
    Repair,
    RunStarted,
    Status,
    TextDelta,
    ThreadRequested,
    ToolCall,
    Usage,
)
from threadfleet_projector.rendering import starter


def speaking(seconds=3, **settings):
    view = View(**settings)
    view.send(RunStarted(requester=ASKER), TextDelta(text="Hi"))
    view.seconds = seconds
    return view


def cancelled(reason, by=""):
    return Done(stop_reason="cancelled", cancel_reason=reason, by=by)


def plan(*statuses):
    steps = [PlanStep(text=f"Step_{at}", status=status) for at, status in enumerate(statuses)]
    return Status(tag="plan", plan=steps)


@pytest.mark.parametrize(
    ("done", "footer"),
    [
        (Done(), "✓ Done in 3s"),
        (
            Done(usage=Usage(tokens=12_345, context_used=50, context_size=200, cost=0.256)),
            "✓ Done in 3s · 12.3k tokens · context 25% full · $0.26",
        ),
        (Done(stop_reason="refusal"), "⚠ The agent declined to go on after 3s"),
        (
            Done(stop_reason="max_tokens"),
            "⚠ Cut off at the model's output limit after 3s. Ask it to continue",
        ),
        (Done(stop_reason="new_reason"), r"■ Ended after 3s (new\_reason)"),
        (cancelled("requested", OTHER), f"■ Cancelled by <@{OTHER}> after 3s"),
        (cancelled("handover"), "↻ Moving to another worker; the turn continues by itself"),
        (cancelled("steered"), "↪ Interrupted after 3s to follow a new instruction"),
    ],
)
def test_the_ending_is_a_footer(done, footer):
    view = speaking()
    assert view.state.typing_in == "thread"
    view.send(done)
    assert view.texts() == [f"Hi\n-# {footer}"]
    assert view.state == View().state


def test_a_long_turn_ends_in_a_message_that_notifies():
    view = speaking(seconds=90)
    text, ending = view.send(Done())
    assert (text.body.content, text.body.notify) == ("Hi", ())
    assert (ending.body.content, ending.body.notify) == (f"<@{ASKER}> ✓ Done in 1m 30s", (ASKER,))


@pytest.mark.parametrize(
    ("done", "notify_after"),
    [(cancelled("handover"), "1m"), (cancelled("requested", ASKER), "1m"), (Done(), "off")],
)
def test_other_long_turns_end_quietly(done, notify_after):
    [post] = speaking(seconds=90, notify_after=notify_after).send(done)
    assert post.body.notify == ()


@pytest.mark.parametrize(
    ("cause", "offered"),
    [
        (Cause.WORKER_LOST, {"Continue": "continue:s1:r1:"}),
        (Cause.RESUME_FAILED, {"Start fresh": "fresh:s1:r1:"}),
        (Cause.LOGIN_MISSING, {}),
    ],
)
def test_a_failure_gives_its_code_hint_and_way_forward(cause, offered):
    error = Error.of(AgentFailure(cause, "sk-secret", hint="Set `KEY`."))
    text, failure = speaking().send(error)
    assert (text.body.content, text.final) == ("Hi", True)
    assert error.code in failure.body.content
    assert "Set `KEY`." in failure.body.content
    assert "sk-secret" not in failure.body.content
    assert buttons(failure) == offered
    assert not failure.from_agent


def test_a_queued_run_can_end_while_another_streams():
    view = speaking()
    view.send(cancelled("withdrawn"), run="r2")
    assert view.state.typing_in == "thread"
    view.send(TextDelta(text="gh"), Done())
    assert view.texts() == [
        "High",
        "-# ■ A waiting message was withdrawn before it ran",
        "-# ✓ Done in 3s",
    ]


def test_background_output_stays_apart():
    view = View()
    view.send(TextDelta(text="Build over"), run="")
    assert view.state.typing_in == ""
    view.send(RunStarted(), TextDelta(text="Ans"))
    view.send(TextDelta(text="Tests over"), Done(), run="")
    view.send(TextDelta(text="wer"), Done())
    assert view.texts() == ["Build over", "Answer\n-# ✓ Done in 0ms", "Tests over"]


def test_a_run_follows_its_session_to_another_conversation():
    view = speaking()
    view.send(TextDelta(text="\n```py\na\n"))
    view.send(Bound(session="s1", agent="claude"), run="", to="new")
    assert view.state.typing_in == "new"
    view.send(TextDelta(text="b\n```"), Done(), to="new")
    assert view.texts() == ["Hi\n```py\na\n```"]
    assert view.texts("new")[1:] == ["```py\nb\n```\n-# ✓ Done in 3s"]


def test_tool_calls_share_one_line():
    view = speaking(max_status=60)
    view.send(ToolCall(id="a", title="Read __init__.py"))
    assert view.texts() == ["Hi\n-# ▸ Read \\_\\_init\\_\\_.py"]
    view.send(
        ToolCall(id="a", title="Read", status="failed", tag="tool_call_update"),
        ToolCall(id="b", title="ls\n" + "*" * 99, kind="execute", status="completed"),
        TextDelta(text="There"),
    )
    assert view.texts() == [f"Hi\n\nThere\n-# ✓ `ls {'*' * 29}…` · 2 calls, 1 failed"]


def test_a_tool_line_with_no_room_starts_the_next_message():
    view = speaking(chunk_size=200)
    view.send(TextDelta(text="." * 190), ToolCall(id="a", title="Read a file"))
    assert view.texts() == ["Hi" + "." * 190, "-# ▸ Read a file"]


def test_the_plan_is_one_live_checklist():
    view = speaking()
    view.send(plan("in_progress", "pending", "pending"), TextDelta(text="Working"))
    [update] = view.send(plan("completed", "in_progress", "pending"))
    assert update.lazy
    assert view.send(plan("completed", "in_progress", "pending")) == []
    assert view.texts() == [
        "Hi",
        "**Plan** · 1 of 3 done\n☑ Step\\_0\n▸ **Step\\_1**\n☐ Step\\_2",
        "Working",
    ]


def test_a_long_plan_shows_the_steps_at_hand():
    [post] = speaking(chunk_size=200).send(plan(*["completed"] * 50, *["pending"] * 50))
    lines = post.body.content.split("\n")
    assert lines[1:3] == ["-# 50 earlier", "☐ Step\\_50"]
    assert lines[-1] == f"-# {50 - len(lines[2:-1])} more"


@pytest.mark.parametrize(("suppress", "lines"), [(True, 1), (False, 2)])
def test_repeated_status_lines(suppress, lines):
    view = speaking(show={"current_mode_update": True}, suppress_repeats=suppress)
    view.send(*[Status(tag="current_mode_update", text="Mode: plan")] * 2, Status(tag="other"))
    assert view.texts() == ["Hi" + "\n-# Mode: plan" * lines]


def test_a_file_is_a_message_between_the_text_and_the_ending():
    view = speaking()
    view.send(File(name="../my shot.png", base64="AAAA"), Done())
    assert view.texts() == ["Hi", "-# `my_shot.png`", "-# ✓ Done in 3s"]
    assert [file.name for file in view.posts()[1].body.files] == ["my_shot.png"]


def test_a_file_that_discord_would_refuse_is_explained():
    [post] = View().send(File(name="big.png", base64="A" * 14_000_000))
    assert (post.body.content, post.body.files) == (
        "⚠ `big.png` is over Discord's limit of 10 MiB.",
        (),
    )


def test_closing_leaves_nothing_open():
    view = speaking()
    view.send(Closed(reason="requested", by=OTHER), run="")
    assert view.texts()[1].startswith(f"Session closed by <@{OTHER}>.")
    assert view.state == View().state


def test_the_starter_keeps_the_task_as_text():
    request = ThreadRequested(name="t", agent="claude", owner=ASKER, task="# Fix\n<@1>")
    body = starter(request)
    assert body.content == f"**claude** session for <@{ASKER}>\n> \\# Fix \\<@1>"
    assert body.notify == ()
    assert View().send(request, Repair(key="k", message_id="1")) == []


def test_a_turn_that_loses_its_thread_ends_where_it_began():
    view = speaking()
    view.send(TextDelta(text=" there"), Done(), to="")
    view.send(RunStarted(), TextDelta(text="unseen"), run="r2", to="")
    [post] = view.messages.values()
    assert post.final
    assert post.body.content.startswith("Hi there\n-# ✓ Done")
    assert not view.state.typing_in
