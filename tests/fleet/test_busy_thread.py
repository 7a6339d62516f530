"""A thread with several people in it, while its agent is at work."""

from tests.support.waiting import until


def reactions(fleet, message):
    return [
        it["emoji"]["name"] for it in fleet.discord.messages[message["id"]].get("reactions", ())
    ]


async def test_waiting_messages_are_marked_and_can_be_changed_or_withdrawn(fleet):
    await fleet.start()
    discord = fleet.discord
    thread = await fleet.spawn(task="say begun; sleep 60")
    stop = await fleet.button(thread, "Stop")
    edited, deleted, withdrawn = (
        discord.say(thread, f"say {it}") for it in ("draft", "oops", "no")
    )
    await discord.until(lambda: all(reactions(fleet, it) == ["⏳"] for it in (edited, withdrawn)))
    discord.edit_message(edited["id"], "say final")
    discord.delete_message(deleted["id"])
    await fleet.sees(thread, "was withdrawn")
    listed = await fleet.command(thread, "acp queue")
    assert [line.split()[-1] for line in listed.splitlines()] == ["final", "no"]

    assert "suggests" in await fleet.command(thread, "acp queue", withdraw="1")
    assert "ends with page 1" in await fleet.command(thread, "acp sessions", page=9)
    typing = discord.autocomplete(thread, "acp queue", "withdraw", "no")
    [choice] = await discord.until(lambda: typing.choices)
    assert await fleet.command(thread, "acp queue", withdraw=choice["value"]) == "Withdrawn."
    discord.click(*stop)
    await fleet.sees(thread, "✓ Done")
    assert fleet.prompts() == ["say begun; sleep 60", "say final"]
    await discord.until(lambda: not reactions(fleet, edited) and not reactions(fleet, withdrawn))
    assert not any(discord.buttons(message["id"]) for message in discord.visible(thread))


async def test_people_can_talk_past_the_agent_and_it_is_told_who_speaks(fleet):
    discord = fleet.discord
    other = discord.add_user("second user")["id"]
    await fleet.start(access={"users": [discord.user_id, other]})
    thread = await fleet.spawn()
    remark = discord.say(thread, "// is the cache stale?", by=other)
    discord.say(thread, f"<@{other}> maybe")
    discord.say(thread, "no idea", reply_to=remark["id"])
    await fleet.turn(thread, f"<@{discord.bot_id}> say looking", reply_to=remark["id"])
    await fleet.turn(thread, "// code\nsay pasted", by=other)
    assert [entry["blocks"][0]["text"] for entry in fleet.journal("prompt")] == [
        "[From 'you', replying to 'second user: // is the cache stale?']\nsay looking",
        "[From 'second user']\n// code\nsay pasted",
    ]


async def test_new_messages_can_steer_and_a_channel_can_be_quiet(fleet):
    channels = {fleet.discord.channel_id: {"verbosity": "quiet"}}
    await fleet.start(backend="direct", dispatch={"when_busy": "steer"}, channels=channels)
    thread = await fleet.spawn(task="tool hammer; await go; say end")
    await until(fleet.prompts)
    await fleet.turn(thread, "to the left", "joined the running turn")
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done")
    assert "steered: to the left" in fleet.text(thread)
    assert "hammer" not in fleet.text(thread)
    assert len(fleet.prompts()) == 1


async def test_the_agents_own_commands_and_a_daily_cap(fleet):
    await fleet.start(limits={"daily_cost": 1})
    thread = await fleet.spawn(task="offer compact; spend 0.6; say hi")
    await fleet.sees(thread, "context 50% full · $0.60")
    await until(
        lambda: "compact" in fleet.redis.client.get(f"tf:session:{fleet.session_of(thread)}:offers")
    )
    assert "has not offered" in await fleet.command(thread, "acp run", command="logout")
    await fleet.command(thread, "acp run", command="/compact", text="keep tests")
    await fleet.sees(thread, "✓ Done", 2)
    assert fleet.journal("prompt")[-1]["blocks"][0]["text"] == "/compact keep tests"

    assert "$0.50" in await fleet.turn(thread, "spend 1.1; say more")
    assert "cost 1.10" in await fleet.command(thread, "acp status")
    await fleet.turn(thread, "say too much", "limits.daily_cost")
    assert "limits.daily_cost" in await fleet.command(thread, "acp spawn", task="say elsewhere")
    assert len(fleet.prompts()) == 3
