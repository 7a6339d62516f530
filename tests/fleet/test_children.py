"""Agents that spawn agents."""

import json

import pytest

from tests.support.agent_tools import call, tool_of
from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config
from tests.support.waiting import until


@pytest.mark.parametrize(("agent", "backend"), [("claude", "acpx"), ("claude", "direct")])
async def test_a_real_agent_spawns_a_child_and_gets_its_result(fleet, agent, backend):
    async with MockModel() as model:
        overrides, variables = agent_config(agent, model)
        overrides["set_env"] |= {"ENABLE_TOOL_SEARCH": "false"}
        fleet.env |= variables
        await fleet.start(
            backend=backend, agents={agent: overrides | {"permissions": "approve-all"}}
        )
        order = json.dumps({"task": "say forty-two", "agent": "puppet"})
        thread = await fleet.spawn(agent=agent, task=f"DO_TOOL:sessions_spawn:{order}")
        await fleet.sees(thread, "accepted")
        await fleet.sees(thread, "✓ Done", 2)
        heard = model.requests[-1].messages
        assert any("as completed" in it.text and "forty-two" in it.text for it in heard)
        assert fleet.prompts() == ["say forty-two"]


async def test_one_slot_is_enough_and_the_result_survives_a_restart(fleet):
    spawn = {"relay_interval": "100ms", "relay_silence": "300ms"}
    await fleet.start(limits={"sessions_per_worker": 1}, spawn=spawn, recovery={"grace": "10ms"})
    thread = await fleet.spawn()
    server = await tool_of(fleet, thread)
    child = await call(
        server, task="say halfway; ask make; await never", stream_to="parent", label="kid"
    )
    assert child["status"] == "accepted"
    await fleet.sees(thread, f"↳ **kid** `{child['session']}` halfway")
    await fleet.press(thread, "Allow")
    await fleet.sees(thread, "has been silent")
    assert await call(server, task="say late") == 403  # the parent gave up its slot

    await fleet.stop("worker")
    await fleet.start("worker")
    await fleet.sees(thread, f"heard: The session {child['session']} that you spawned")
    assert sum("that you spawned" in prompt for prompt in fleet.prompts()) == 1
    assert fleet.record(child["session"])["state"] == "closed"
    assert len(fleet.discord.threads()) == 1


async def test_children_are_bounded_and_a_token_speaks_for_one_session(fleet):
    await fleet.start(spawn={"max_depth": 1, "max_children": 2}, allowed_agents=["puppet"])
    thread = await fleet.spawn()
    server, order = (
        await tool_of(fleet, thread),
        {"task": "say hi", "mode": "session", "thread": True},
    )
    first = await call(server, **order, label="one")
    assert await call(server, **order, label="one") == first
    assert fleet.record(first["session"])["parent"] == fleet.session_of(thread)
    assert "allowed_agents" in (await call(server, task="x", agent="claude"))["error"]
    assert (await call(server, task=" "))["status"] == "error"
    assert (await call(server, **order, label="two"))["status"] == "accepted"
    assert "spawn.max_children" in (await call(server, **order, label="three"))["error"]
    assert (
        await call(server | {"headers": [{"name": "Authorization", "value": "Bearer x"}]}, **order)
        == 403
    )

    await until(lambda: sum("that you spawned" in prompt for prompt in fleet.prompts()) == 2)
    own = await fleet.discord.until(
        lambda: [it for it in fleet.discord.threads() if it["name"] == "one"]
    )
    assert own[0]["parent_id"] == fleet.discord.channel_id
    await fleet.sees(own[0]["id"], "✓ Done")
    refused = await call(await tool_of(fleet, own[0]["id"]), task="say grandchild")
    assert refused["status"] == "forbidden"
    assert "spawn.max_depth" in refused["error"]


async def test_a_oneshot_parent_stays_for_its_childs_result(fleet):
    await fleet.start()
    thread = await fleet.spawn(mode="oneshot", task="env; await parent")
    [noted] = await until(lambda: fleet.journal("env"))
    await call(noted["servers"][0], task="await child; say found it")
    fleet.switch("parent")
    await fleet.sees(thread, "✓ Done")
    fleet.switch("child")
    await fleet.sees(thread, "its one task is over")
    assert "found it" in fleet.prompts()[-1].partition("that you spawned")[2]
