"""What every backend must do. To check another, install it and add its name to BACKENDS."""

import asyncio
import os
import sys
from dataclasses import replace

import pytest

from tests.support.fleet import PUPPET, json_lines
from tests.support.waiting import until
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import TextDelta, ToolCall
from threadfleet_core.records import Prompt
from threadfleet_workers.backends.interface import Launch
from threadfleet_workers.backends.registry import Registry

BACKENDS = ["acpx", "direct"]


class Ear:
    def __init__(self):
        self.events, self.requests = [], []

    @property
    def text(self):
        return "".join(event.text for event in self.events if isinstance(event, TextDelta))

    def emit(self, event):
        self.events.append(event)

    def ask(self, request):
        self.requests.append((request, answer := asyncio.Future()))
        return answer

    def heard(self):
        pass

    def changed(self):
        pass


class Bench:
    def __init__(self, name, backend, folder):
        self.name, self.ear, self.folder = name, Ear(), folder
        self._backend, self._agents = backend, []
        self._launch = Launch(
            key="s_test",
            agent="puppet",
            mode="persistent",
            command=(sys.executable, "-S", str(PUPPET), str(folder / "journal")),
            cwd=folder,
            env={"HOME": str(folder), "PATH": os.defpath, "GIVEN": "yes"},
        )

    async def start(self, **changes):
        agent = await self._backend.ensure_session(replace(self._launch, **changes), self.ear)
        self._agents.append(agent)
        return agent

    def journal(self, event):
        return [entry for entry in json_lines(self.folder / "journal") if entry["event"] == event]

    async def close(self):
        for agent in self._agents:
            await agent.close()


@pytest.fixture(params=BACKENDS)
async def bench(request, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKERS_SECRET", "hidden")
    registry = Registry()
    backend = registry.require(request.param)
    assert (await backend.health()).ok
    bench = Bench(request.param, backend, tmp_path)
    yield bench
    await bench.close()
    await registry.close()


def turn(agent, text, run="r1"):
    return asyncio.create_task(agent.run_turn(run, Prompt(text=text)))


async def cause_of(failing):
    with pytest.raises(AgentFailure) as raised:
        await failing
    return raised.value.cause


async def test_turns_give_the_same_events_in_order_from_one_process(bench):
    agent = await bench.start()
    assert (await turn(agent, "think hm; tool look; say é 😀")).stop_reason == "end_turn"
    assert bench.ear.events == [
        TextDelta(text="hm", tag="agent_thought_chunk"),
        ToolCall(id="look", title="look", kind="execute"),
        ToolCall(
            id="look", title="look", kind="execute", status="completed", tag="tool_call_update"
        ),
        TextDelta(text="é 😀\n"),
    ]
    bench.ear.events.clear()
    await turn(agent, "count n 2000 0; line 10000000")
    assert bench.ear.text.split() == [*(f"n.{at + 1}" for at in range(2000)), "x" * 10_000_000]
    await turn(agent, "later go afterwards")
    (bench.folder / "go").touch()
    await until(lambda: bench.ear.text.endswith("afterwards\n"))
    assert len(bench.journal("start")) == 1


async def test_the_agent_gets_its_environment_folder_and_tools_and_no_more(bench):
    server = {"type": "http", "name": "tools", "url": "http://127.0.0.1:1/mcp", "headers": []}
    await turn(await bench.start(mcp_servers=(server,)), "env")
    [noted] = bench.journal("env")
    assert set(noted["env"]) - {"LC_CTYPE"} == {"HOME", "PATH", "GIVEN"}  # Python sets that one
    assert noted["cwd"] == str(bench.folder)
    assert noted["servers"] == [server]


async def test_no_character_in_a_prompt_ends_a_frame(bench):
    agent, text = await bench.start(), "a\u2028b\u2029c\x85d\re\x00f"
    await turn(agent, text)
    assert bench.ear.text == f"heard: {text}\n"


async def test_permission_answers_reach_the_agent(bench):
    running = turn(await bench.start(), "ask one; ask two; ask three")
    for number, choice in enumerate([0, 1, None]):
        request, answer = (await until(lambda at=number: bench.ear.requests[at:]))[0]
        answer.set_result(None if choice is None else request.options[choice])
    await running
    assert [request.command for request, _ in bench.ear.requests] == ["one", "two", "three"]
    assert bench.ear.text == "answer to one: yes\nanswer to two: no\nanswer to three: cancelled\n"


async def test_cancel_stops_the_run_that_it_names_and_no_other(bench):
    agent = await bench.start()
    running = turn(agent, "say begun; sleep 60")
    await until(lambda: bench.ear.text)
    await agent.cancel("r1", "requested")
    assert (await running).stop_reason == "cancelled"
    running = turn(agent, "say again; await go", run="r2")
    await until(lambda: "again" in bench.ear.text)
    await agent.cancel("r1", "requested")
    (bench.folder / "go").touch()
    assert (await running).stop_reason == "end_turn"
    assert len(bench.journal("cancel")) == 1


async def test_steering_says_truly_whether_it_went_in(bench):
    agent = await bench.start()
    assert not await agent.steer("r1", Prompt(text="too early"))
    running = turn(agent, "say begun; await go")
    await until(lambda: bench.ear.text)
    injected = await agent.steer("r1", Prompt(text="left"))
    (bench.folder / "go").touch()
    await running
    assert injected == (bench.name == "direct")
    assert [entry["text"] for entry in bench.journal("steer")] == ["left"] * injected


async def test_options_are_offered_set_and_refused(bench):
    agent = await bench.start()
    await agent.set_option("model", "model-59")
    offers = {offer.key: offer for offer in agent.offers}
    assert (offers["model"].current, len(offers["model"].choices)) == ("model-59", 60)
    assert await cause_of(agent.set_option("style", "gothic")) is Cause.OPTION_REFUSED
    assert await cause_of(agent.set_option("colour", "red")) is Cause.OPTION_REFUSED
    await turn(agent, "options")
    assert bench.ear.text == "mode=careful model=model-59 style=plain\n"


async def test_a_conversation_resumes_without_its_replay_and_never_as_a_blank_one(bench):
    first = await bench.start()
    await turn(first, "nothing")
    await first.close()
    second = await bench.start(resume=first.agent_session)
    await turn(second, "recall")
    assert bench.ear.text == "recalled: nothing\n"
    assert second.agent_session == first.agent_session
    assert await cause_of(bench.start(resume="missing")) is Cause.RESUME_FAILED


async def test_each_failure_has_its_cause(bench):
    agent = await bench.start()
    assert await cause_of(turn(agent, "fail oops")) is Cause.AGENT_ERROR
    assert await cause_of(turn(agent, "logout")) is Cause.LOGIN_MISSING
    assert await cause_of(turn(agent, "say last; crash")) is Cause.AGENT_DIED
    assert bench.ear.text == "last\n"
    await until(lambda: not agent.alive)
    assert await cause_of(turn(agent, "say more")) is Cause.AGENT_DIED
    (bench.folder / "fail-start").touch()
    assert await cause_of(bench.start()) is Cause.START_FAILED
    assert len(bench.journal("start")) == 2


async def test_no_last_words_are_lost_when_many_agents_die_at_once(bench):
    agents = await asyncio.gather(*(bench.start() for _ in range(12)))
    await asyncio.gather(*(cause_of(turn(agent, "say last; crash")) for agent in agents))
    assert bench.ear.text == "last\n" * len(agents)


def test_the_registry_never_falls_back(tmp_path, monkeypatch):
    (package := tmp_path / "extra-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[threadfleet.backends]\nextra = builtins:object\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry()
    assert registry.names() == ["acpx", "direct", "extra"]
    assert registry.require("extra") is registry.get("extra")
    registry.unregister("extra")
    assert registry.get("extra") is None
    with pytest.raises(AgentFailure, match="no backend `extra`"):
        registry.require("extra")
