"""The whole path, from a person's message to the agent's answer."""

from tests.support.redis_server import PASSWORD
from tests.support.waiting import until


async def test_a_conversation_from_spawn_to_close(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="say first")
    await fleet.sees(thread, "✓ Done")
    assert "recalled: say first" in await fleet.turn(thread, "recall")
    assert len(fleet.journal("start")) == 1

    fleet.discord.say(thread, "count n 1000 60")
    await fleet.sees(thread, "n.3")
    assert await fleet.command(thread, "acp cancel") == "Stopping the turn."
    await fleet.sees(thread, "■ Cancelled")
    assert "again" in await fleet.turn(thread, "children; say again")

    session = fleet.session_of(thread)
    assert session in await fleet.command(thread, "acp sessions")
    assert "Closed" in await fleet.command(thread, "acp close")
    await fleet.sees(thread, "Session closed")
    await until(lambda: not fleet.agent_processes())
    assert fleet.session_of(thread) is None
    assert len(fleet.discord.bot_texts(fleet.discord.channel_id)) == 1  # only the starter


async def test_messages_that_wait_run_in_order(fleet):
    await fleet.start("gateway", "projector", "worker.1", "worker.2")
    thread = await fleet.spawn()
    prompts = ["await go; say a", *(f"say {number}" for number in range(20))]
    for prompt in prompts:
        fleet.discord.say(thread, prompt)
    await until(lambda: len(fleet.logged("run_queued")) == len(prompts))
    await until(fleet.prompts)
    assert "20 queued" in await fleet.command(thread, "acp sessions")
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done", len(prompts))
    assert fleet.prompts() == prompts
    answers = [text.splitlines()[0] for text in fleet.discord.bot_texts(thread)[1:]]
    assert answers == ["a", *map(str, range(20))]


async def test_a_permission_request_shows_the_command_and_the_agent_gets_the_answer(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="ask rm -r build; ask make")
    message, allow = await fleet.button(thread, "Allow")
    assert "rm -r build" in fleet.discord.messages[message]["content"]
    assert "waiting for a person" in await fleet.command(thread, "acp sessions", waiting=True)
    first, second = fleet.discord.click(message, allow), fleet.discord.click(message, allow)
    await fleet.sees(thread, "answer to rm -r build: yes")
    assert "already allowed" in await fleet.discord.until(lambda: fleet.discord.answer_to(second))
    assert first.acked_at
    assert not fleet.discord.buttons(message)
    await fleet.press(thread, "Deny")
    await fleet.sees(thread, "answer to make: no")


async def test_an_unanswered_request_expires_visibly_and_the_turn_goes_on(fleet):
    await fleet.start(limits={"approval_wait": "300ms", "silence": "5s"})
    thread = await fleet.spawn(task="ask make")
    await fleet.sees(thread, "✓ Done")
    assert "answer to make: no" in fleet.text(thread)
    assert "xpired" in fleet.text(thread)


async def test_cancel_withdraws_an_open_request(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="ask make")
    message, _ = await fleet.button(thread, "Allow")
    await fleet.command(thread, "acp cancel")
    await fleet.sees(thread, "■ Cancelled")
    assert not fleet.discord.buttons(message)


async def test_a_rule_answers_what_it_covers(fleet):
    await fleet.start(agents={"puppet": {"permissions": "approve-reads"}})
    thread = await fleet.spawn(task="peek cat a; ask rm a")
    await fleet.button(thread, "Allow")
    assert "answer to cat a: yes" in fleet.text(thread)
    assert "answer to rm a" not in fleet.text(thread)


async def test_a_working_agent_shows_typing_and_cannot_ping(fleet):
    await fleet.start()
    discord = fleet.discord
    thread = await fleet.spawn(task=f"await go; say @everyone <@{discord.user_id}>; tool @here")
    await discord.until(lambda: discord.is_typing(thread))
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done")
    assert discord.pings == []


async def test_a_long_turn_ends_in_one_notification(fleet):
    await fleet.start(stream={"notify_after": "100ms"})
    thread = await fleet.spawn(task="count n 20 0.4")
    await fleet.sees(thread, "✓ Done")
    assert len(fleet.discord.pings) == 1
    assert fleet.discord.bot_texts(thread)[-1].startswith(f"<@{fleet.discord.user_id}>")


async def test_the_agent_gets_only_the_variables_that_it_is_allowed(fleet):
    fleet.env |= {"WANTED": "yes", "UNWANTED": "no"}
    await fleet.start(agents={"puppet": {"env": ["WANTED"]}})
    thread = await fleet.spawn(task="env")
    await fleet.sees(thread, "✓ Done")
    [noted] = fleet.journal("env")
    assert noted["env"]["WANTED"] == "yes"
    assert "UNWANTED" not in noted["env"]
    everything = str(noted) + "".join(map(fleet.output, fleet.processes))
    assert fleet.discord.token not in everything
    assert PASSWORD not in everything


async def test_logs_tie_each_state_change_to_its_ids(fleet):
    secret_command = [*fleet.settings["agents"]["puppet"]["command"], "--key=hunter2", "hunter3"]
    await fleet.start(agents={"puppet": {"command": secret_command}})
    thread = await fleet.spawn()
    message = fleet.discord.say(thread, "say hi")
    [completed] = await until(lambda: fleet.logged("run_completed"))
    session = fleet.session_of(thread)
    assert completed["session"] == session
    assert completed["run"].startswith("r_")
    assert completed["backend"] == "acpx"
    assert completed["thread"].endswith(thread)
    assert completed["idem"].endswith(message["id"])
    [launch] = fleet.logged("agent_launched")
    assert launch["command"][-2:] == ["--key=…", "…"]
