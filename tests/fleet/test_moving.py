"""A session outlives its worker and that worker's disk."""

import shutil

import pytest

from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config
from tests.support.waiting import until

QUICK = [("claude", "acpx"), ("codex", "direct")]
EVERY_PAIR = [
    pytest.param(agent, backend, marks=[] if (agent, backend) in QUICK else pytest.mark.slow)
    for agent in ("claude", "codex", "gemini", "opencode")
    for backend in ("acpx", "direct")
]


async def replace_machine(fleet):
    await fleet.stop("worker")
    shutil.rmtree(fleet.home)
    await fleet.start("worker")


@pytest.mark.parametrize(("agent", "backend"), EVERY_PAIR)
async def test_a_real_agent_remembers_after_its_machine_is_destroyed(fleet, agent, backend):
    async with MockModel() as model:
        overrides, variables = agent_config(agent, model)
        fleet.env |= variables
        agents = {agent: overrides | {"permissions": "approve-all"}}
        await fleet.start(backend=backend, agents=agents, recovery={"lease": "3s"})
        thread = await fleet.spawn(agent=agent)
        await fleet.turn(thread, "DO_SAY:one")
        await fleet.turn(thread, "DO_EDIT:draft")
        await until(lambda: fleet.is_saved(thread))
        await fleet.kill("worker")
        await until(lambda: not fleet.agent_processes())
        shutil.rmtree(fleet.home)
        await fleet.start("worker")
        assert "Recalled three: one draft" in await fleet.turn(thread, "DO_RECALL:three")
        work = fleet.home / "sessions" / fleet.session_of(thread) / "work"
        assert (work / "draft.txt").read_text() == "hello\n"
        assert "⚠" not in fleet.text(thread)


async def test_undo_fork_and_reopen(fleet):
    await fleet.start()
    discord = fleet.discord
    discord.faults.inject("double_event", "INTERACTION_CREATE", probability=1)
    thread = await fleet.spawn(task="tool write; sh echo one > file")
    await fleet.sees(thread, "✓ Done")
    await fleet.turn(thread, "tool write; sh echo two > file && touch extra")
    await fleet.command(thread, "acp model", value="model-7")
    await fleet.command(thread, "acp undo")
    await fleet.sees(thread, "heard: The person has undone")
    await fleet.sees(thread, "✓ Done", 4)
    assert "exit 0: file\none" in await fleet.turn(thread, "sh ls && cat file")

    await fleet.command(thread, "acp fork", label="other way")
    [fork] = await discord.until(
        lambda: [it["id"] for it in discord.threads() if it["id"] != thread]
    )
    await fleet.sees(fork, "is here")
    forked = await fleet.turn(fork, "recall; options; tool write; sh cat file && echo three > file")
    for part in ("recalled: tool write; sh echo one", "model=model-7", "exit 0: one"):
        assert part in forked

    session = fleet.session_of(thread)
    await fleet.command(thread, "acp close")
    await until(lambda: len(fleet.logged("lease_ended")) == 1)
    await replace_machine(fleet)
    assert (await fleet.cli("export", session, "desk")).returncode == 0
    assert (fleet.folder / "desk" / "file").read_text() == "one\n"
    await fleet.press(thread, "Reopen")
    await fleet.sees(thread, "is here", 2)
    reopened = await fleet.turn(thread, "recall; sh cat file")
    assert "recalled: tool write; sh echo one" in reopened
    assert "exit 0: one" in reopened
    assert "exit 0: three" in await fleet.turn(fork, "sh cat file")
    assert len(discord.threads()) == 2


async def test_a_conversation_that_cannot_be_loaded_is_offered_a_digest(fleet):
    await fleet.start()
    outsider = fleet.discord.add_user("outsider")["id"]
    thread = await fleet.spawn()
    await fleet.turn(thread, "say the plan is blue")
    await fleet.turn(thread, "delete everything", "do not have access", by=outsider)
    fleet.switch("fail-load")
    await replace_machine(fleet)
    await fleet.turn(thread, "say more", "could not resume")
    await fleet.press(thread, "Start fresh")
    [primer] = await until(lambda: [it for it in fleet.prompts() if "could not be loaded" in it])
    assert "you: 'say the plan is blue'" in primer
    assert "delete everything" not in primer


async def test_a_turn_that_died_on_another_disk_is_announced_on_the_way_back(fleet):
    fleet.shares_disk = False
    await fleet.start("gateway", "projector", "worker.a", recovery={"lease": "2s"})
    thread = await fleet.spawn(task="say first")
    await fleet.sees(thread, "✓ Done")
    await fleet.stop("worker.a")
    await fleet.start("worker.b")
    fleet.discord.say(thread, "say second; await never")
    await fleet.sees(thread, "second")
    await fleet.kill("worker.b")
    await fleet.start("worker.a")
    assert "before its latest work was saved" in await fleet.turn(thread, "recall")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
async def test_a_real_agents_fork_works_and_says_what_it_lacks(fleet, agent):
    async with MockModel() as model:
        overrides, variables = agent_config(agent, model)
        fleet.env |= variables
        await fleet.start(agents={agent: overrides})
        thread = await fleet.spawn(agent=agent)
        await fleet.turn(thread, "DO_SAY:one")
        await fleet.command(thread, "acp fork")
        await fleet.sees(thread, "Forked as")
        [fork] = await fleet.discord.until(
            lambda: [it["id"] for it in fleet.discord.threads() if it["id"] != thread]
        )
        remembers = "Recalled two: one" in await fleet.turn(fork, "DO_RECALL:two")
        assert remembers != ("only the files went" in fleet.text(thread))
