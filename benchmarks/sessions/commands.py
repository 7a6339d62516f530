"""Rounds of messages and slash commands. Each leaves the fleet as it found it."""

from benchmarks.sessions.person import DONE, GREETING
from benchmarks.sessions.surface import suggested_options
from tests.support.waiting import until


async def looking(person):
    await person.message("say hi", "to a warm agent")
    await person.settled()
    await person.command("acp sessions", "in all")
    await person.command("acp sessions", "in all", mine=True)
    await person.command("acp sessions", "page 10 of", page=10)
    await person.command("acp status", "**State:** idle")
    await person.command("acp doctor", "No stale bindings")
    await person.command("acp install", "threadfleet install")


async def choosing(person):
    await person.command("acp model", "Choose from")
    await person.command("acp model", "from the next prompt", value="model-3")
    await person.command("acp mode", "from the next prompt", value="careful")
    await person.command("acp set", "from the next prompt", option="style", value="ornate")
    await person.command("session idle", "**1d**", duration="1d")
    await person.command("session max-age", "**2d**", duration="2d")


async def interrupting(person):
    await person.say("offer review; say hi")
    await person.command("acp run", "On it", shows="heard: /review", command="review")
    await person.settled()
    await person.say("say working; sleep 60", "working")
    await person.command(
        "acp steer", "Sent.", shows="joined the running turn", instruction="go left"
    )
    person.fleet.discord.say(person.channel, "say later")
    [run] = await until(lambda: person.fleet.store.runs.waiting(person.session))
    await _completing(person)
    await person.command("acp queue", "say later")
    await person.command("acp queue", "Withdrawn", shows="was withdrawn", withdraw=run.id)
    await person.command("acp cancel", "Stopping", shows="■ Cancelled")


async def _completing(person):
    for line, option in suggested_options():
        others = {"option": "style"} if (line, option) == ("acp set", "value") else {}
        await person.complete(line, option, **others)
    await person.complete("focus", "session", "label 1")


async def rebinding(person):
    session = person.session
    await person.command("unfocus", "Unbound", shows="no longer bound")
    await person.command("focus", "now go to", shows=GREETING, session=session)
    await person.command("acp close", "Closed", shows="Session closed")
    await person.command("acp reopen", "Reopened", shows=GREETING, session=session)
    await person.message("say hi", "to an agent that must start")
    for line in ("new", "reset"):
        await person.settled()
        await person.command(line, "starts a fresh conversation", shows="Started a fresh")
        await person.say("say hi")


async def opening(person):
    """Each is timed to the ending of the new thread's first turn."""
    discord = person.fleet.discord
    outside, ending = person.at(discord.channel_id), {"shows": DONE, "in_new_thread": True}
    spawned = await outside.command("acp spawn", "in a new thread", task="say hi", **ending)
    await close(person.at(spawned))
    mention = f"<@{discord.bot_id}> say hi"
    await close(person.at(await outside.message(mention, "that opens a thread", **ending)))


async def close(person):
    await person.settled()
    await person.command("acp close", "Closed", shows="Session closed")
