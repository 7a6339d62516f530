"""Bindings over time: archiving, deleting, going stale, and being configured."""

from tests.support.waiting import until


async def test_archiving_suspends_and_deleting_closes(fleet):
    await fleet.start()
    discord = fleet.discord
    thread = await fleet.spawn(task="say begun; await go; say finished")
    await fleet.sees(thread, "begun")
    session = fleet.session_of(thread)
    discord.archive_thread(thread)
    await until(lambda: fleet.logged("session_suspended"))
    fleet.switch("go")
    await fleet.sees(thread, "finished")
    await until(lambda: not fleet.agent_processes())
    assert "recalled: say begun" in await fleet.turn(thread, "recall")
    discord.delete_thread(thread)
    await until(lambda: fleet.record(session)["state"] == "closed")

    channel = discord.add_channel("doomed")["id"]
    await fleet.command(channel, "acp spawn")
    [inner] = await discord.until(discord.threads)
    await fleet.sees(inner["id"], "is here")
    discord.delete_channel(channel)
    await until(
        lambda: not fleet.redis.client.exists("tf:sessions") and not fleet.agent_processes()
    )


async def test_archiving_can_close_and_a_stale_binding_can_remove_itself(fleet):
    await fleet.start(bindings={"on_archive": "close", "auto_unbind": True})
    archived = await fleet.spawn()
    fleet.discord.archive_thread(archived)
    await fleet.sees(archived, "the thread was archived")

    stale = fleet.discord.add_thread(fleet.discord.channel_id, "stale")["id"]
    fleet.redis.client.hset(f"tf:binding:discord:main:{stale}", "session", "s_gone")
    await fleet.turn(stale, "say anything", "ACP_STALE_BINDING")
    assert fleet.session_of(stale) is None


async def test_a_stale_binding_runs_nothing_until_it_is_cleared(fleet):
    await fleet.start("gateway", "projector")
    thread = await fleet.spawn()
    await until(lambda: not fleet.redis.client.exists("tf:delivering"))
    fleet.redis.client.delete(f"tf:session:{fleet.session_of(thread)}")
    await fleet.turn(thread, "say anything", "ACP_STALE_BINDING")
    assert "ACP_STALE_BINDING" in await fleet.command(thread, "acp status")
    assert "1 stale binding" in await fleet.command(thread, "acp doctor")
    assert "Removed the stale binding" in await fleet.command(thread, "unfocus")
    assert not fleet.logged("run_queued")


async def test_with_dispatch_off_spawning_works_and_prompts_are_refused(fleet):
    await fleet.start(dispatch={"enabled": False})
    thread = await fleet.spawn()
    assert "dispatch.enabled" in await fleet.turn(thread, "say hi", "ACP_DISPATCH_DISABLED")
    assert "dispatch.enabled" in await fleet.command(thread, "acp steer", instruction="say hi")
    assert not fleet.logged("run_queued")


async def test_a_configured_binding_starts_a_session_whenever_there_is_none(fleet):
    discord = fleet.discord
    channel = discord.add_channel("support")["id"]
    inheriting, special = (discord.add_thread(channel, name)["id"] for name in ("one", "two"))
    channels = {
        channel: {"agent": "puppet", "label": "desk"},
        special: {"agent": "puppet", "backend": "direct", "mode": "oneshot"},
    }
    await fleet.start(channels=channels)
    await fleet.turn(channel, "say first")
    assert "recalled: say first" in await fleet.turn(channel, "recall")
    await fleet.command(channel, "acp close", session="desk")
    await fleet.sees(channel, "Session closed")
    assert "recalled:\n" in await fleet.turn(channel, "recall")
    assert "recalled:\n" in await fleet.turn(inheriting, "recall")
    await fleet.turn(special, "say once", "its one task is over")
    backends = [line["backend"] for line in fleet.logged("session_creating")]
    assert backends == ["acpx", "acpx", "acpx", "direct"]


async def test_two_accounts_keep_their_sessions_apart(fleet):
    discord = fleet.discord
    second = discord.add_bot("Second")
    fleet.env["THREADFLEET_ACCOUNTS__SECOND__TOKEN"] = second.token
    await fleet.start(limits={"sessions_per_account": 1})
    await discord.until(lambda: second.commands)
    await until(lambda: len(fleet.logged("gateway_ready")) == 2)
    threads = {
        discord.bot_id: await fleet.spawn(),
        second.user["id"]: await fleet.spawn(bot=second),
    }
    for bot, thread in threads.items():
        await fleet.turn(thread, f"say for {bot}")
        speakers = {it["author"]["id"] for it in discord.visible(thread)} - {discord.user_id}
        assert speakers == {bot}
    assert len(fleet.prompts()) == 2
    assert "limits.sessions_per_account" in await fleet.command(discord.channel_id, "acp spawn")


async def test_a_new_worker_wakes_as_many_sessions_as_it_is_told(fleet):
    await fleet.start()
    threads = [await fleet.spawn() for _ in range(2)]
    for thread in threads:
        await fleet.turn(thread, "say hi")
    identity = fleet.record(fleet.session_of(threads[1]))["agent_session"]
    await fleet.stop("worker")
    await fleet.start("worker", recovery={"wake_at_start": 1})
    assert [entry["session"] for entry in await until(lambda: fleet.journal("load"))] == [identity]
    assert fleet.holder_of(threads[0]) is None
    assert "recalled: say hi" in await fleet.turn(threads[0], "recall")


async def test_final_only_shows_one_message_and_tags_can_be_shown_or_hidden(fleet):
    show = {"agent_thought_chunk": True, "tool_call": False, "tool_call_update": False}
    await fleet.start(stream={"delivery": "final_only", "show": show})
    thread = await fleet.spawn()
    shown = await fleet.turn(thread, "think pondering; tool hammer; count n 30 0.3")
    assert "pondering" in shown
    assert "hammer" not in shown
    assert not fleet.discord.calls_to("update_message")
