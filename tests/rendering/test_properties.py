"""What holds for any text and any order of events."""

import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rendering.view import ASKER, View
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import (
    Bound,
    Closed,
    Done,
    Error,
    File,
    Notice,
    PermissionDecided,
    PermissionRequest,
    PlanStep,
    RunStarted,
    Status,
    TextDelta,
    ToolCall,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

MARKUP = [
    *("\n", "\n\n", " ", "  ", ". ", "\r\n", "`", "``", "```", "**", "~", "|", "> ", "#### "),
    *("\n```\n", "\n```sh\n", "\n````\n", "\n~~~\n", "\n  ```sh\n", "\n" * 250, " " * 250),
    *("\n| A | B |\n|---|--:|\n", "| C | D |\n", "| E | F |\n" * 40),
]
# None of these can pass for the language of a fence, which is repeated or hidden.
WORDS = ["É", "ÉTÉ IS HERE. " * 6, "É" * 230, "漢字。" * 30, "👩‍💻" * 40, "CAFÉ\n" * 30]
markdown = st.lists(st.sampled_from(MARKUP + WORDS), min_size=15, max_size=60).map("".join)
code_lines = st.builds(
    lambda indent, start, words: " " * indent + start + " word" * words,
    st.integers(0, 8),
    st.sampled_from(["x", "| a |", "#### b", "``", "~~~"]),
    st.integers(0, 32),
)
cuts = st.lists(st.floats(0, 1), max_size=30)


def pieces(whole, fractions):
    offsets = sorted({0, len(whole), *(int(fraction * len(whole)) for fraction in fractions)})
    return [whole[start:stop] for start, stop in pairwise(offsets)]


def streamed(chunks, chunk_size):
    view = View(chunk_size=chunk_size)
    for chunk in chunks:
        for post in view.send(TextDelta(text=chunk), run=""):
            assert len(post.body.content) <= chunk_size
            assert post.body.content.count("```") % 2 == 0
    view.send(Done(), run="")
    assert all(post.final for post in view.posts())
    return view.texts()


def substance(text):
    """All but the marks that rendering may add, and the language of a fence."""
    return re.sub(r"[\s`~|*>#:\u200b-]|sh", "", text)


@seeded
@given(markdown, cuts, st.sampled_from([200, 333, 2000]))
def test_any_markdown_arrives_whole_in_messages_that_fit(text, fractions, chunk_size):
    messages = streamed(pieces(text, fractions), chunk_size)

    assert substance("".join(messages)) == substance(text)
    for message in messages:
        assert len(message) <= chunk_size
        assert message.count("```") % 2 == 0
        assert re.sub(r"```\w*", "", message).strip()


@seeded
@given(st.lists(st.text("ab.é漢😀", min_size=1, max_size=60), min_size=20, max_size=80), cuts)
def test_words_are_never_cut(words, fractions):
    messages = streamed(pieces(" ".join(words), fractions), 200)

    assert [word for message in messages for word in message.split()] == words


@seeded
@given(st.lists(code_lines, min_size=10, max_size=30), cuts)
def test_lines_of_code_stay_whole_inside_their_language(lines, fractions):
    text = "```python\n" + "".join(f"{line}\n" for line in lines) + "```"
    shown = []
    for message in streamed(pieces(text, fractions), 200):
        opener, *code, closer = message.split("\n")
        assert (opener, closer) == ("```python", "```")
        shown += code

    assert shown == lines


short_markdown = st.lists(st.sampled_from(MARKUP + WORDS), max_size=4).map("".join)
statuses = st.sampled_from(["pending", "in_progress", "completed", "failed"])
request_ids = st.sampled_from(["p1", "p2"])
payloads = st.one_of(
    st.builds(TextDelta, text=short_markdown, starts_message=st.booleans()),
    st.builds(TextDelta, text=short_markdown, tag=st.just("agent_thought_chunk")),
    st.builds(
        ToolCall,
        id=st.sampled_from("ab"),
        title=short_markdown,
        kind=st.sampled_from(["read", "execute"]),
        status=statuses,
        tag=st.sampled_from(["tool_call", "tool_call_update"]),
    ),
    st.builds(
        Status,
        tag=st.sampled_from(["plan", "usage_update"]),
        text=short_markdown,
        plan=st.lists(st.builds(PlanStep, text=short_markdown, status=statuses), max_size=4),
    ),
    st.builds(
        PermissionRequest,
        id=request_ids,
        title=short_markdown,
        command=short_markdown,
        diff=short_markdown,
        detail=short_markdown,
        options=st.just(()),
    ),
    st.builds(PermissionDecided, id=request_ids, outcome=st.just("allow_once")),
    st.builds(Notice, text=short_markdown),
    st.sampled_from(
        [
            RunStarted(requester=ASKER),
            Done(),
            Error.of(AgentFailure(Cause.WORKER_LOST)),
            File(name="a.png", base64="AAAA"),
            Bound(session="s1", agent="claude"),
        ]
    ),
)
steps = st.tuples(
    payloads, st.sampled_from(["r1"] * 6 + ["r2", ""]), st.sampled_from(["thread"] * 8 + ["other"])
)
stream_settings = st.fixed_dictionaries(
    {
        "delivery": st.sampled_from(["live", "live", "final_only"]),
        "chunk_size": st.sampled_from([200, 2000]),
        "max_status": st.sampled_from([40, 1000]),
        "separator": st.sampled_from(["paragraph", "space", "none"]),
        "notify_after": st.sampled_from(["10s", "off"]),
        "show": st.dictionaries(
            st.sampled_from(["agent_thought_chunk", "tool_call", "usage_update"]), st.booleans()
        ),
    }
)


@seeded
@given(st.lists(steps, min_size=15, max_size=40), cuts, stream_settings)
def test_the_thread_does_not_depend_on_batching(script, fractions, options):
    author = View()
    events = [author.event(RunStarted(requester=ASKER))]
    for payload, run, to in script:
        author.seconds += 1
        events.append(author.event(payload, run, to))
    events.append(author.event(Closed(reason="idle"), run=""))

    threads = []
    for batches in ([events], [[event] for event in events], pieces(events, fractions)):
        view = View(**options)
        for batch in batches:
            view.apply(batch)
        for post in view.messages.values():
            assert post.final
            assert len(post.body.content) <= options["chunk_size"] or not post.from_agent
        threads.append((view.posts("thread"), view.posts("other")))

    assert threads[0] == threads[1] == threads[2]
