"""Who and what can start a turn."""


async def test_one_rule_covers_messages_commands_autocomplete_and_buttons(fleet):
    discord = fleet.discord
    await fleet.start()
    outsider = discord.add_user("outsider")["id"]
    thread = await fleet.spawn(task="ask make")
    message, allow = await fleet.button(thread, "Allow")

    for _ in range(3):
        discord.say(thread, "say intruding", by=outsider)
    click = discord.click(message, allow, by=outsider)
    typing = discord.autocomplete(thread, "acp close", "session", by=outsider)
    for line in ("acp spawn", "acp sessions", "acp cancel", "acp close"):
        assert "do not have access" in await fleet.command(thread, line, by=outsider)
    await discord.until(lambda: "do not have access" in discord.answer_to(click))
    await discord.until(lambda: typing.acked_at)
    assert typing.choices == []

    discord.click(message, allow)
    await fleet.sees(thread, "✓ Done")
    assert "answer to make: yes" in fleet.text(thread)
    await fleet.turn(thread, "say mine")
    assert fleet.prompts() == ["ask make", "say mine"]
    assert fleet.text(thread).count("do not have access") == 1


async def test_a_role_grants_access_and_then_the_owner_needs_it_too(fleet):
    discord = fleet.discord
    role = discord.add_role("developers")["id"]
    member = discord.add_user("member", roles=[role])["id"]
    await fleet.start(access={"roles": [role]})
    assert "do not have access" in await fleet.command(discord.channel_id, "acp sessions")
    thread = await fleet.spawn(by=member)
    assert "hello" in await fleet.turn(thread, "say hello", by=member)


async def test_only_a_persons_own_words_start_a_turn(fleet):
    discord = fleet.discord
    other_bot = discord.add_bot("other").user["id"]
    await fleet.start(access={"users": [discord.user_id, other_bot]})
    thread = await fleet.spawn()
    discord.say(thread, "say bot", by=other_bot)
    discord.say_as_webhook(thread, "say webhook")
    discord.say(thread, "say renamed", kind=4)
    discord.say(discord.channel_id, "say elsewhere")
    discord.say(thread, " /acp cancel")
    await fleet.sees(thread, "looks like a command")
    await fleet.turn(thread, "/etc/hosts is empty")
    assert fleet.prompts() == ["/etc/hosts is empty"]
