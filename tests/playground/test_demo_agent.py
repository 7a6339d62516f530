import itertools
import json
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "threadfleet_playground.demo_agent"]


class Client:
    """Speaks ACP to a real agent process."""

    def __init__(self, process, cwd):
        self.process, self.cwd = process, cwd
        self.ids = itertools.count()
        self.updates, self.asked = [], []
        self.session = None

    def send(self, **frame):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **frame}) + "\n")
        self.process.stdin.flush()

    def call(self, method, *, on_ask=None, on_update=None, **params):
        self.updates = []
        self.send(id=next(self.ids), method=method, params={"sessionId": self.session, **params})
        while "method" in (frame := json.loads(self.process.stdout.readline())):
            if frame["method"] == "session/update":
                self.updates.append(frame["params"]["update"])
                if on_update:
                    on_update(self.text)
                continue
            self.asked.append(frame["params"]["toolCall"])
            by_kind = {option["kind"]: option["optionId"] for option in frame["params"]["options"]}
            if kind := on_ask():
                outcome = {"outcome": "selected", "optionId": by_kind[kind]}
                self.send(id=frame["id"], result={"outcome": outcome})
        return frame.get("result", frame.get("error"))

    def prompt(self, text, **reactions):
        return self.call("session/prompt", prompt=[{"type": "text", "text": text}], **reactions)

    def cancel(self):
        self.send(method="session/cancel", params={"sessionId": self.session})

    def of_kind(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    @property
    def text(self):
        return "".join(chunk["content"]["text"] for chunk in self.of_kind("agent_message_chunk"))


@pytest.fixture
def start(tmp_path):
    processes = []
    (cwd := tmp_path / "work").mkdir()

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(COMMAND, env={"HOME": str(tmp_path)}, **pipes))
        client = Client(processes[-1], cwd)
        assert client.call("initialize", protocolVersion=1)["protocolVersion"] == 1
        return client

    yield start
    for process in processes:
        process.communicate(timeout=5)
        assert process.returncode == 0


@pytest.fixture
def agent(start):
    client = start()
    client.session = client.call("session/new", cwd=str(client.cwd), mcpServers=[])["sessionId"]
    client.call("session/set_config_option", configId="model", value="instant")
    return client


def test_it_says_what_it_is_and_streams(agent):
    assert agent.prompt("hello") == {"stopReason": "end_turn"}
    assert "not a model" in agent.text
    assert len(agent.of_kind("agent_message_chunk")) > 10


def test_approved_edits_land_as_their_diffs_showed(agent):
    agent.prompt("please write docs/café.txt: list one", on_ask=lambda: "allow_once")
    agent.prompt("append docs/café.txt: two", on_ask=lambda: "allow_always")
    agent.prompt("append docs/café.txt: three")

    diffs = [(d["oldText"], d["newText"]) for call in agent.asked for d in call["content"]]
    assert diffs == [(None, "list one\n"), ("list one\n", "list one\ntwo\n")]
    assert (agent.cwd / "docs/café.txt").read_text() == "list one\ntwo\nthree\n"
    agent.prompt("read docs/café.txt")
    assert "```txt\nlist one\ntwo\nthree\n```" in agent.text
    agent.prompt("list")
    assert "`docs/`" in agent.text


def test_a_denied_write_does_not_land(agent):
    agent.prompt("write a.txt: no", on_ask=lambda: "reject_once")
    assert [update["status"] for update in agent.of_kind("tool_call_update")] == ["failed"]
    assert list(agent.cwd.iterdir()) == []


def test_a_file_that_changed_during_the_question_is_kept(agent):
    def meddle():
        (agent.cwd / "a.txt").write_text("mine")
        return "allow_once"

    agent.prompt("write a.txt: theirs", on_ask=meddle)
    assert (agent.cwd / "a.txt").read_text() == "mine"


@pytest.mark.parametrize(("mode", "writes"), [("accept-edits", True), ("plan", False)])
def test_modes_that_do_not_ask(agent, mode, writes):
    options = agent.call("session/set_config_option", configId="mode", value=mode)["configOptions"]
    agent.prompt("write a.txt")
    assert [option["currentValue"] for option in options] == [mode, "instant"]
    assert ((agent.cwd / "a.txt").exists(), agent.asked) == (writes, [])


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("write ../out.txt: x", "outside my folder"),
        ("read link/out.txt", "outside my folder"),
        ("read missing.txt", "no file"),
        ("read image.png", "did not work"),
    ],
)
def test_files_it_cannot_use(agent, prompt, answer):
    (agent.cwd / "link").symlink_to(agent.cwd.parent)
    (agent.cwd / "image.png").write_bytes(b"\x89\xff")
    assert agent.prompt(prompt) == {"stopReason": "end_turn"}
    assert answer in agent.text


def test_plan_is_carried_out(agent):
    agent.prompt("plan", on_ask=lambda: "allow_once")
    plans = [[entry["status"] for entry in plan["entries"]] for plan in agent.of_kind("plan")]
    assert (plans[0], plans[-1]) == (["in_progress", "pending", "pending"], ["completed"] * 3)
    assert "def greet" in (agent.cwd / "greet.py").read_text()


def test_long_answer_needs_two_messages(agent):
    agent.prompt("hello")
    agent.prompt("long")
    assert len(agent.text) > 2000
    assert "```python" in agent.text
    assert "|---|" in agent.text


def test_cancel_while_talking_and_while_asking(agent):
    result = agent.prompt("count to 99", on_update=lambda text: "1…" in text and agent.cancel())
    assert result == {"stopReason": "cancelled"}
    assert agent.prompt("write a.txt", on_ask=agent.cancel) == {"stopReason": "cancelled"}
    assert list(agent.cwd.iterdir()) == []
    assert agent.prompt("list") == {"stopReason": "end_turn"}


def test_another_process_continues_the_conversation(agent, start):
    agent.prompt("my colour is teal")
    second = start()
    second.session = agent.session
    second.call("session/load", cwd=str(agent.cwd), mcpServers=[])
    assert second.of_kind("user_message_chunk")[0]["content"]["text"] == "my colour is teal"
    second.prompt("recall")
    assert second.text == "You have told me:\n1. my colour is teal"


def test_it_saves_and_exits_when_its_input_ends_mid_turn(agent, tmp_path):
    prompt = [{"type": "text", "text": "count to 999"}]
    agent.send(id=9, method="session/prompt", params={"sessionId": agent.session, "prompt": prompt})
    agent.process.communicate(timeout=5)
    assert "count to 999" in (tmp_path / ".demo-agent" / f"{agent.session}.json").read_text()


def test_bad_requests_get_errors(agent):
    assert agent.call("session/fly")["code"] == -32601
    assert agent.call("session/prompt")["code"] == -32602
    assert agent.call("session/set_mode", modeId="yolo")["code"] == -32602
    for missing in ("0" * 32, f"../.demo-agent/{agent.session}"):
        assert agent.call("session/load", sessionId=missing, cwd=".")["code"] == -32002


def test_it_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:]], input="", capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "threadfleet_playground.demo_agent.agent" in imported
    assert imported.isdisjoint({"aiohttp", "asyncio", "orjson", "threadfleet_core"})


def test_news_of_an_undo_does_not_bring_up_the_menu(agent):
    agent.prompt("The person has undone the file changes of your latest turn that made any.")
    assert agent.text.endswith("Noted.")
