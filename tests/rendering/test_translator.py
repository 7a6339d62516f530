import pickle
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Done, File, PlanStep, Status, TextDelta, ToolCall
from threadfleet_workers.backends.acp_updates import Translator

SYSTEM_ERROR = {
    "sessionUpdate": "session_info_update",
    "_meta": {"codex": {"threadStatus": {"type": "systemError"}}},
}


@pytest.fixture
def translator():
    return Translator(Path("/ws"))


def chunk(text, **members):
    content = {"type": "text", "text": text} if isinstance(text, str) else text
    return {"sessionUpdate": "agent_message_chunk", "content": content, **members}


def tool(tag="tool_call_update", **members):
    return {"sessionUpdate": tag, "toolCallId": "t", **members}


def request(translator, **call):
    return translator.permission({"toolCall": {"toolCallId": "t", **call}}, "p1")


def change(old, new, path="/ws/a.txt"):
    return [{"type": "diff", "path": path, "oldText": old, "newText": new}]


def test_a_new_message_id_starts_a_message(translator):
    def starts(message_id):
        return translator.update(chunk("x", messageId=message_id))[0].starts_message

    assert [starts(message_id) for message_id in "aab"] == [False, False, True]
    translator.begin_turn()
    assert not starts("c")


def test_updates_are_merged_into_the_whole_call(translator):
    translator.update(tool("tool_call", title="Read /ws/a.py and /other/ws/b.py", kind="read"))
    assert translator.update(tool(rawOutput="more", title=None)) == []
    assert translator.update(tool(status="completed")) == [
        ToolCall(
            id="t",
            title="Read a.py and /other/ws/b.py",
            kind="read",
            status="completed",
            tag="tool_call_update",
        )
    ]


def test_huge_output_is_neither_passed_on_nor_kept(translator):
    output = "x" * 10_000_000
    content = [{"type": "content", "content": {"type": "text", "text": output}}]
    translator.update(tool(content=content, rawOutput=output))
    assert len(pickle.dumps(translator)) < 3000
    [call] = translator.update(tool(title=output, status="completed", content=content))
    assert len(call.to_json()) + len(pickle.dumps(translator)) < 3000


def test_other_updates(translator):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    link = {"type": "resource_link", "uri": "file:///ws/a_b.py"}
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Test", "status": "completed"}, 7]}
    updates = (chunk(image), chunk(link), chunk("a\ud83d"), plan, {"sessionUpdate": "novel"})
    assert [event for update in updates for event in translator.update(update)] == [
        File(name="image-1.png", base64="AAAA"),
        TextDelta(text="`a_b.py`"),
        TextDelta(text="a\ufffd"),
        Status(tag="plan", plan=(PlanStep(text="Test", status="completed"),)),
        Status(tag="novel"),
    ]


def test_a_command_is_whole_and_comes_with_what_else_matters(translator):
    script = "echo 'a'\n" * 500
    raw = {"command": ["sh", "-c", script], "cwd": "/etc", "description": "Greet"}
    translator.update(tool("tool_call", kind="execute", rawInput=raw))
    asked = request(translator)
    assert asked.command == "sh -c '" + script.replace("'", "'\"'\"'") + "'"
    assert asked.detail == '{\n  "cwd": "/etc"\n}'


def test_a_command_known_only_by_its_title_is_whole(translator):
    script = "echo a\n" * 500
    translator.update(tool("tool_call", kind="execute", title=script))
    assert request(translator).command == script


def test_every_file_is_named(translator):
    locations = [{"path": f"/ws/{name}"} for name in ("a.py", "b.py", "c.py", "../d.py")]
    asked = request(translator, title="Delete", kind="delete", locations=locations)
    assert asked.title == "Delete: a.py, b.py, c.py and 1 more"
    assert asked.detail == "a.py\nb.py\nc.py\n/ws/../d.py"


def test_a_small_edit_to_a_large_file_gives_a_small_diff(translator):
    old = "".join(f"{n}\n" for n in range(100_000))
    asked = request(translator, content=change(old, old.replace("\n500\n", "\nnew\n")))
    assert asked.diff == (
        "--- a.txt\n+++ a.txt\n@@ -498,7 +498,7 @@\n"
        " 497\n 498\n 499\n-500\n+new\n 501\n 502\n 503\n"
    )


files = st.lists(st.sampled_from(["a\n", "b\n", "c\n" * 9, "\n", "d", "\r\n", "\f"])).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(files, files, files, files, st.sampled_from([1, 1, 1, 400]))
def test_git_can_apply_the_diff(tmp_path_factory, start, removed, added, end, repeats):
    old, new = start + removed * repeats + end, start + added * repeats + "x" + end
    path = tmp_path_factory.mktemp("diff") / "a.txt"
    path.write_bytes(old.encode())
    diff = request(Translator(Path("/ws")), content=change(old, new)).diff
    subprocess.run(["git", "apply", "-p0"], input=diff.encode(), cwd=path.parent, check=True)
    assert path.read_bytes().decode() == new


def test_cost_is_the_turns_own(translator):
    costs = []
    for total in (0.5, 0.7, 0.1):
        translator.begin_turn()
        translator.update({"sessionUpdate": "usage_update", "cost": {"amount": total}})
        costs.append(translator.end_turn({"stopReason": "end_turn"}).usage.cost)
    assert costs == [0.5, 0.2, 0.1]


@pytest.mark.parametrize(
    ("said", "cause"),
    [("400 bad request", Cause.AGENT_ERROR), ("401 Unauthorized: sk-1", Cause.LOGIN_MISSING)],
)
def test_codex_system_error_fails_the_turn_and_is_not_shown(translator, said, cause):
    assert translator.update(SYSTEM_ERROR) + translator.update(chunk(said)) == []
    with pytest.raises(AgentFailure, match=said) as failure:
        translator.end_turn({"stopReason": "end_turn"})
    assert failure.value.cause is cause
    translator.begin_turn()
    assert translator.end_turn({"stopReason": "end_turn"}) == Done()


TAGS = ["agent_message_chunk", "tool_call", "tool_call_update", "plan", "usage_update"]
TAGS += ["config_option_update", "available_commands_update", "current_mode_update"]
NAMES = ["type", "text", "data", "mimeType", "uri", "resource", "path", "oldText", "newText"]
NAMES += ["amount", "command", "optionId", "name", "kind", "content", "status", "totalTokens"]
MEMBERS = ["content", "title", "kind", "status", "locations", "rawInput", "entries", "cost"]
MEMBERS += ["used", "size", "_meta", "messageId", "toolCallId", "options", "usage", "configOptions"]
ODD_VALUES = [None, True, -1, 10**400, float("nan"), "", "\ud800", "é\0", "AAAA", "diff", "image"]
junk = st.recursive(
    st.sampled_from(ODD_VALUES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sampled_from(TAGS) | junk, st.dictionaries(st.sampled_from(MEMBERS), junk, min_size=4))
def test_malformed_input_gives_events_that_can_be_stored(tag, members):
    translator = Translator(Path("/ws"))
    events = translator.update({"sessionUpdate": tag, **members}) + translator.update(tag)
    events.append(translator.permission({"toolCall": members, **members}, "p1"))
    events.append(translator.end_turn(members))
    for event in events:
        assert type(event).model_validate_json(event.to_json()) == event
