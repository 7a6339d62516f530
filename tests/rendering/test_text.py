"""How an agent's words are streamed, joined and split."""

import pytest

from tests.rendering.view import View
from threadfleet_core.events import (
    Done,
    Notice,
    PermissionRequest,
    RunStarted,
    Status,
    TextDelta,
    ToolCall,
)

FOOTER = "\n-# ✓ Done in 0ms"


def started(**settings):
    view = View(**settings)
    assert view.send(RunStarted()) == []
    return view


def shown(*parts, **settings):
    """The messages for text that arrives a character at a time, and whatever lies between."""
    view = View(**settings)
    for part in parts:
        for payload in [TextDelta(text=char) for char in part] if isinstance(part, str) else [part]:
            view.send(payload, run="")
    view.send(Done(), run="")
    return view.texts()


def test_first_text_goes_at_once_and_the_rest_edits_it():
    view = started()
    [first] = view.send(TextDelta(text="He"), TextDelta(text="l"))
    [more] = view.send(TextDelta(text="lo"))
    assert view.send(TextDelta(text="\n"), Status(tag="usage_update")) == []
    [last] = view.send(Done())

    assert first.key == more.key == last.key
    assert [(post.body.content, post.lazy, post.final) for post in (first, more, last)] == [
        ("Hel", False, False),
        ("Hello", True, False),
        ("Hello" + FOOTER, False, True),
    ]


def test_first_text_is_not_lazy_under_a_tool_line():
    view = started()
    [tool] = view.send(ToolCall(id="a", title="Read"))
    [text] = view.send(TextDelta(text="Hi"))
    assert (tool.lazy, text.lazy, text.key) == (True, False, tool.key)


@pytest.mark.parametrize(
    ("head", "joint", "tail"),
    [
        ("a " * 60 + "end", "\n\n", "b\n" * 50 + "b"),
        ("a " * 60 + "end", "\n", "b. " * 40 + "b"),
        ("a " * 60 + "end.", " ", "b " * 50 + "b"),
        ("a " * 60 + "end", "\n\n", "## Heading\n\n" + "b " * 50 + "b"),
        ("a " * 80 + "end", " ", "`" + "b " * 30 + "b`"),
        ("a " * 60 + "end", "\n", "```py\n" + "b\n" * 50 + "```"),
        ("see", " ", "https://example.com/" + "b" * 175),
        ("漢" * 150 + "。", "", "字" * 100),
        ("x" + "🇫🇷" * 97, "", "🇫🇷" * 10),
        ("👩‍💻" * 65, "", "👩‍💻" * 10),
    ],
)
def test_cuts_fall_on_the_most_natural_boundary(head, joint, tail):
    assert shown(head + joint + tail, chunk_size=200) == [head, tail]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("~~~py\nx\n~~~", "```py\nx\n```"),
        ("```py\nunclosed", "```py\nunclosed\n```"),
        ("1. Run:\n   ```sh\n   ls\n     -l\n   ```", "1. Run:\n```sh\nls\n  -l\n```"),
        ("````md\n```\nx\n```\n````", "```md\n``\u200b`\nx\n``\u200b`\n```"),
        ("```3:9:src/a.py\nx\n```", "```\n3:9:src/a.py\nx\n```"),
        ("##### Deep", "### Deep"),
        ("| not\n| a table", "| not\n| a table"),
    ],
)
def test_markdown_becomes_what_discord_draws(text, message):
    assert shown(text) == [message]


def test_tables_are_fenced_and_aligned():
    table = "| Name | Size |\n|:--|--:|\n| `a\\|b` | 5 |\n| **漢字** | 12345 |\n"
    assert shown(f"Files:\n{table}That is all.") == [
        "Files:\n```\nName   Size\n----  -----\na|b       5\n漢字  12345\n```\nThat is all."
    ]


def test_a_table_shows_while_it_is_written_and_keeps_its_columns_across_messages():
    view = started(chunk_size=200)
    view.send(TextDelta(text="| n | square |\n|--:|---|\n| 100 | 10"))
    assert view.texts() == ["```\n  n  square\n---  ------\n100  10\n```"]

    view.send(TextDelta(text="000 |\n" + "".join(f"| {n} | {n * n} |\n" for n in range(300))))
    rows = [row for text in view.texts() for row in text.split("\n")[1:-1]]
    assert rows[3:] == [f"{n:3}  {n * n}" for n in range(300)]


@pytest.mark.parametrize(
    ("separator", "joint"), [("paragraph", "\n\n"), ("newline", "\n"), ("space", " "), ("none", "")]
)
def test_separator_stands_for_what_was_hidden(separator, joint):
    thought = TextDelta(text="hmm", tag="agent_thought_chunk")
    parts = ("a", thought, "b", ToolCall(id="t"), "c", TextDelta(text="d", starts_message=True))
    assert shown(*parts, separator=separator, show={"tool_call": False}) == [joint.join("abcd")]


def test_separator_adds_only_what_is_missing():
    assert shown("a\n", TextDelta(text="b", starts_message=True)) == ["a\n\nb"]


def test_a_new_message_ends_a_broken_off_code_block():
    assert shown("```\nx", TextDelta(text="b", starts_message=True)) == ["```\nx\n```\n\nb"]


def test_bookkeeping_does_not_break_a_word():
    late = ToolCall(id="t", tag="tool_call_update")
    parts = ("wo", Status(tag="usage_update"), late, Notice(text="Note"), "rd")
    assert shown(*parts, show={"tool_call_update": False}) == ["word", "Note"]


def test_thoughts_are_quoted_when_shown():
    thought = TextDelta(text="one\n\n" + "two " * 60, tag="agent_thought_chunk")
    first, second = shown(thought, "Answer", show={"agent_thought_chunk": True}, chunk_size=200)
    assert first.startswith("> one\n> two two")
    assert second.startswith("> two")
    assert second.endswith("two \n\nAnswer")


def test_final_only_waits_for_a_request_or_the_ending():
    view = started(delivery="final_only", chunk_size=200)
    assert view.send(TextDelta(text="word " * 100), ToolCall(id="t", title="Edit")) == []
    assert view.state.typing_in == "thread"

    *text, prompt = view.send(PermissionRequest(id="p", title="Edit", options=()))
    assert " ".join(post.body.content for post in text).count("word") == 100
    assert all(post.final for post in text)
    assert "Permission needed" in prompt.body.content

    assert view.send(TextDelta(text="More")) == []
    assert view.send(Done())[-1].body.content == "More" + FOOTER


def test_state_stays_small_however_long_the_turn():
    view = started()
    for number in range(300):
        view.send(
            TextDelta(text="| a | b |\n|---|---|\n" + "| some | row |\n" * number),
            ToolCall(id=f"t{number}", title="x" * 1000),
            TextDelta(text="|" + "y" * 10 * number),
        )
    assert len(view.texts()) > 400
    assert view.largest_state < 6000
