"""From a message in a project's channel to a pull request, through the real processes."""

from tests.support.fleet import PATIENCE
from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config


async def start(fleet, github, *, agents=None, **project):
    fleet.env |= github.env
    project |= github.project | {"channels": [fleet.discord.channel_id]}
    await fleet.start(agents=agents or {}, projects={"shop": project})


async def test_mention_edit_approve_diff_and_pull_request(fleet, repo, github):
    discord = fleet.discord
    async with MockModel() as model:
        overrides, variables = agent_config("claude", model)
        fleet.env |= variables
        await start(fleet, github, agents={"claude": overrides}, agent="claude", setup="true")
        discord.say(discord.channel_id, f"<@{discord.bot_id}> DO_EDIT:greeting")
        thread = (await discord.until(discord.threads, PATIENCE))[0]["id"]
        await fleet.press(thread, "Allow")
        await fleet.press(thread, "Diff")
        await fleet.sees(thread, "`greeting.txt` +1 -0")
        await fleet.press(thread, "PR")
        await fleet.sees(thread, "Opened pull request [#1]")

    assert repo.read(github.pulls[1]["head"], "greeting.txt") == "hello"
    assert "Set up in" in fleet.text(thread)
    assert "⚠" not in fleet.text(thread)
    assert github.token not in fleet.output("worker") + fleet.text(thread)
    assert model.outside == []


async def test_two_threads_edit_one_file_without_meeting(fleet, repo, github):
    await start(fleet, github)
    threads = {
        word: await fleet.spawn(task=f"tool edit; sh echo {word} >>README.md")
        for word in ("left", "right")
    }
    for thread in threads.values():
        await fleet.button(thread, "PR")
    for number, (word, thread) in enumerate(threads.items(), 1):
        await fleet.command(thread, "acp pr", title=f"Go {word}")
        await fleet.sees(thread, f"Opened pull request [#{number}]")
        assert github.pulls[number]["title"] == f"Go {word}"
        assert repo.read(github.pulls[number]["head"], "README.md") == f"# Shop\n{word}"
    assert repo.read("main", "README.md") == "# Shop"

    github.comment(1, "Why left?")
    await fleet.command(threads["left"], "acp sync")
    await fleet.sees(threads["left"], "heard:")
    assert "Why left?" in fleet.prompts()[-1]
