"""Real agents' frames, through the translator and the renderer."""

import json
from pathlib import Path

import pytest

from tests.rendering.view import ASKER, START, View, buttons
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Error, PermissionDecided, RunStarted
from threadfleet_workers.backends.acp_updates import Translator

TRANSCRIPTS = Path(__file__).parents[1] / "data" / "transcripts"
EXPECTED = Path(__file__).parent / "expected"


def replay(transcript):
    """Play the worker's part. Returns the thread, with each prompt also as it was first shown."""
    view, translator = View(), Translator(Path("/workspace"))
    prompt_id = request = cancel = None
    run, as_asked = "", {}
    for frame in map(json.loads, transcript.read_text().splitlines()):
        view.seconds += 0.25
        method, params = frame.get("method"), frame.get("params")
        if method == "session/prompt":
            prompt_id, run, cancel = frame["id"], f"r{frame['id']}", {}
            translator.begin_turn()
            view.send(RunStarted(requester=ASKER), run=run)
        elif method == "session/update" and prompt_id is not None:  # not a load's replay
            view.send(*translator.update(params["update"]), run=run)
        elif method == "session/cancel":
            cancel = {"cancel_reason": "requested", "by": ASKER}
        elif method == "session/request_permission":
            request = translator.permission(params, f"p{frame['id']}")
            post = view.send(request.model_copy(update={"expires_at": START}), run=run)[-1]
            as_asked[post.key] = post
        elif method is None and request:
            chosen = frame["result"]["outcome"]["optionId"]
            [kind] = [option.kind for option in request.options if option.id == chosen]
            view.send(PermissionDecided(id=request.id, outcome=kind, by=ASKER), run=run)
            request = None
        elif method is None and frame["id"] == prompt_id:
            view.send(ending(translator, frame, cancel), run=run)
            run = ""
    return "".join(
        (draw("at first", as_asked[key]) if key in as_asked else "")
        + draw("edited to" if key in as_asked else "message", post)
        for key, post in view.messages.items()
    )


def ending(translator, frame, cancel):
    if "error" in frame:
        return Error.of(AgentFailure(Cause.AGENT_ERROR))
    try:
        return translator.end_turn(frame["result"]).model_copy(update=cancel)
    except AgentFailure as failure:
        return Error.of(failure)


def draw(label, post):
    labels = " ".join(f"[{label}]" for label in buttons(post))
    return "\n".join(filter(None, [f"======== {label}", post.body.content, labels])) + "\n"


@pytest.mark.parametrize("path", sorted(TRANSCRIPTS.glob("*.ndjson")), ids=lambda path: path.stem)
def test_transcript_reads_as_expected(path):
    had_no_turn = path.stem.endswith("load-missing")
    assert replay(path) == ("" if had_no_turn else (EXPECTED / f"{path.stem}.txt").read_text())
