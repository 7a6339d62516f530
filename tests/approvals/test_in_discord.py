"""Who decides, and how questions look, through the real processes."""

import json

from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config


async def told(fleet, interaction):
    return await fleet.discord.until(lambda: fleet.discord.answer_to(interaction))


async def test_approvers_decide_and_users_answer(fleet):
    discord = fleet.discord
    role = discord.add_role("leads")["id"]
    lead, user = discord.add_user("lead", roles=[role])["id"], discord.add_user("user")["id"]
    await fleet.start(backend="direct", access={"users": [user], "approver_roles": [role]})
    thread = await fleet.spawn(task="ask make; ask make", by=user)
    message, allow = await fleet.button(thread, "Allow for this session")
    shown = discord.messages[message]
    assert (shown["mention_roles"], shown["mentions"]) == ([role], [])
    assert "Only an approver" in await told(fleet, discord.click(message, allow, by=user))
    discord.click(message, allow, by=lead)
    await fleet.sees(thread, "answer to make: yes", 2)
    assert f"**Allowed for this session** by <@{lead}>" in fleet.text(thread)

    fruit = {"type": "array", "items": {"type": "string", "enum": ["fig", "*kiwi*", "lime"]}}
    step = "question " + json.dumps({"properties": {"fruit": fruit, "note": {"type": "string"}}})
    discord.say(thread, step, by=user)
    message, other = await fleet.button(thread, "Other…")
    assert "do not have access" in await told(fleet, discord.click(message, other, by=lead))
    opened = discord.click(message, other, by=user)
    await discord.until(lambda: opened.modal)
    menu = discord.messages[message]["components"][0]["components"][0]["custom_id"]
    discord.select(message, menu, "0", "1", by=user)
    await fleet.sees(thread, "> fig, \\*kiwi\\*")
    assert "already answered" in await told(fleet, discord.submit_modal(opened, {"1": "late"}))
    await fleet.sees(thread, "question: accept")
    assert fleet.journal("answer")[0]["result"]["content"] == {"fruit": ["fig", "*kiwi*"]}


async def test_claude_codes_questions(fleet):
    def question(header, *labels):
        options = [{"label": it, "description": f"Use {it}"} for it in labels]
        return {
            "question": f"{header}?",
            "header": header,
            "options": options,
            "multiSelect": False,
        }

    def prompt(*questions):
        return "DO_TOOL:AskUserQuestion:" + json.dumps({"questions": questions})

    async with MockModel() as model:
        overrides, variables = agent_config("claude", model)
        fleet.env |= variables
        await fleet.start(agents={"claude": overrides})
        thread = await fleet.spawn(agent="claude", task=prompt(question("Colour", "Red", "Blue")))
        await fleet.press(thread, "Blue")
        await fleet.sees(thread, '"Colour?"="Blue"')

        fleet.discord.say(thread, prompt(question("Size", "S", "L"), question("Pet", "Cat", "Dog")))
        opened = await fleet.press(thread, "Answer…")
        await fleet.discord.until(lambda: opened.modal)
        fleet.discord.submit_modal(opened, {"0": ["1"], "3": "Newt"})
        await fleet.sees(thread, '"Size?"="L", "Pet?"="Newt"')
