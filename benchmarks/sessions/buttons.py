"""Rounds of the buttons, menus and forms that need no project."""

import json
from functools import partial

from benchmarks.sessions.person import DONE, GREETING

ANSWERED = "question: accept"


def _question(**fields):
    return f"question {json.dumps({'properties': fields, 'required': list(fields)})}"


def _among(number):
    return {"type": "string", "enum": [f"way {at}" for at in range(number)]}


async def deciding(person):
    for label, outcome in (("Allow", "yes"), ("Deny", "no")):
        await person.say("ask make", "make")
        await person.press(label, f"answer to make: {outcome}")
        await person.settled()


async def answering(person):
    discord = person.fleet.discord
    for label, shows in (("way 1", ANSWERED), ("Skip", "question: decline")):
        await person.say(_question(way=_among(2)), "Which?")
        await person.press(label, shows)
        await person.settled()

    await person.say(_question(way=_among(8)), "Which?")
    message, _ = await person.fleet.button(person.channel, "Skip")
    menu = discord.messages[message]["components"][0]["components"][0]["custom_id"]
    await person.use(menu, "a menu", partial(discord.select, message, menu, "1"), ANSWERED)
    await person.settled()

    await person.say(_question(name={"type": "string"}), "Which?")
    opened = await person.press("Answer…")
    submit = partial(discord.submit_modal, opened, {"0": "blue"})
    await person.use(opened.modal["custom_id"], "a form", submit, ANSWERED)


async def stopping(person):
    await person.say("say working; sleep 60", "working")
    await person.press("Stop", "■ Cancelled")
    await person.settled()
    await person.command("acp close", "Closed", shows="Session closed")
    await person.press("Reopen", GREETING)


async def recovering(person):
    await person.say("crash", "⚠")
    await person.press("Continue", DONE)
    await person.say("crash", "⚠")
    person.fleet.switch("fail-load")
    await person.say("say hi", "could not resume")
    await person.press("Start fresh", DONE)
    person.fleet.switch("fail-load", on=False)
