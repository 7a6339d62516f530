"""Every command, through the playground. Each reaches the gateway twice, and must act once."""

import pytest

from tests.support.waiting import until


@pytest.fixture
def fleet(fleet):
    fleet.discord.faults.inject("double_event", "INTERACTION_CREATE", probability=1)
    return fleet


async def choices(fleet, *arguments):
    typing = fleet.discord.autocomplete(*arguments)
    await fleet.discord.until(lambda: typing.acked_at)
    return [choice["value"] for choice in typing.choices]


def open_sessions(fleet):
    return fleet.redis.client.zcard("tf:sessions")


async def test_each_way_to_spawn(fleet):
    await fleet.start()
    discord, channel = fleet.discord, fleet.discord.channel_id

    oneshot = await fleet.spawn(mode="oneshot", task="env", cwd="a b/c")
    await fleet.sees(oneshot, "Session closed: its one task is over")
    assert fleet.journal("env")[0]["cwd"].endswith("/work/a b/c")

    existing = discord.add_thread(channel, "ours", "earlier")["id"]
    discord.say(existing, "say before the spawn")
    assert "here" in await fleet.command(existing, "acp spawn", task="say in ours")
    await fleet.sees(existing, "in ours\n")
    assert "already bound" in await fleet.command(existing, "acp spawn", thread="here")
    assert "new thread" in await fleet.command(existing, "acp spawn", label="sibling")
    await discord.until(lambda: any(it["name"] == "sibling" for it in discord.threads()))

    plain = discord.add_channel("plain")["id"]
    assert "without a binding" in await fleet.command(
        plain, "acp spawn", thread="off", label="Loose End", task="say loose"
    )
    await fleet.sees(plain, "loose\n")
    assert "new prompt" in await fleet.command(
        existing, "acp steer", session="loose  end", instruction="say asked here"
    )
    await fleet.sees(existing, "asked here\n")
    await fleet.command(plain, "acp spawn", thread="here")
    assert "in the channel" in await fleet.turn(plain, "say in the channel")

    forum = discord.add_channel("forum", forum=True)["id"]
    post = discord.add_thread(forum, "first post", "text")["id"]
    await fleet.command(post, "acp spawn")
    await fleet.command(post, "acp spawn", task="say second post")
    second = await discord.until(
        lambda: next((it for it in discord.threads() if "second" in it["name"]), None)
    )
    await fleet.sees(second["id"], "✓ Done")
    assert second["parent_id"] == forum

    assert open_sessions(fleet) == 6
    assert len(discord.threads()) == 5
    assert len(fleet.prompts()) == len(set(fleet.prompts())) == 6
    assert fleet.logged("replayed")


async def test_a_bad_option_gets_a_private_reply_and_changes_nothing(fleet):
    await fleet.start(limits={"sessions_per_user": 2})
    discord, channel = fleet.discord, fleet.discord.channel_id
    thread = await fleet.spawn(label="taken")
    await until(lambda: fleet.logged("session_idle"))
    before = fleet.record(fleet.session_of(thread)), len(discord.visible(channel))
    for where, line, options, cause in [
        (channel, "acp spawn", {"cwd": "../up"}, "may not contain `..`"),
        (channel, "acp spawn", {"cwd": "/etc"}, "limits.workspace_roots"),
        (channel, "acp spawn", {"label": "TAKEN"}, "already has that label"),
        (channel, "acp spawn", {"mode": "oneshot", "thread": "off"}, "needs a `task`"),
        (channel, "acp close", {}, "No session is bound here"),
        (channel, "acp status", {"session": "@everyone`"}, "There is no session"),
        (thread, "acp cancel", {}, "Nothing is running"),
        (thread, "acp model", {"value": "model-600"}, "not one of its choices"),
        (thread, "acp set", {"option": "colour"}, "ACP_BACKEND_UNSUPPORTED_CONTROL"),
        (thread, "session idle", {"duration": "90"}, "with its unit"),
    ]:
        assert cause in await fleet.command(where, line, **options)
    assert (fleet.record(fleet.session_of(thread)), len(discord.visible(channel))) == before
    await fleet.spawn()
    assert "limits.sessions_per_user" in await fleet.command(channel, "acp spawn")
    discord.deny(channel, "create_public_threads")
    assert "Create Public Threads" in await fleet.command(channel, "acp spawn")
    assert "Create Public Threads" in await fleet.command(channel, "acp doctor")
    assert discord.pings == []


@pytest.mark.parametrize(
    ("backend", "outcome"), [("acpx", "↪ Interrupted by <@"), ("direct", "joined the running turn")]
)
async def test_steer_says_whether_it_interrupted(fleet, backend, outcome):
    await fleet.start(backend=backend)
    thread = await fleet.spawn(task="say begun; await go")
    await fleet.sees(thread, "begun")
    fleet.discord.say(thread, "say queued")
    await until(lambda: len(fleet.logged("run_queued")) == 2)
    await fleet.command(thread, "acp steer", instruction="say left")
    await fleet.sees(thread, outcome)
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done", 2)
    heard = sorted(fleet.journal("prompt") + fleet.journal("steer"), key=lambda entry: entry["t"])
    assert [entry["text"] for entry in heard] == ["say begun; await go", "say left", "say queued"]
    assert len({entry["session"] for entry in heard}) == 1


async def test_options_can_be_searched_chosen_and_outlive_the_agent(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="say hi")
    await fleet.sees(thread, "✓ Done")
    assert len(await choices(fleet, thread, "acp model", "value")) == 25
    assert await choices(fleet, thread, "acp model", "value", "59") == ["model-59"]
    assert await choices(fleet, thread, "acp set", "option", "sty") == ["style"]
    assert await choices(fleet, thread, "acp set", "value", "", {"option": "style"}) == [
        "plain",
        "ornate",
    ]
    assert "`model-0`" in await fleet.command(thread, "acp model")
    await fleet.command(thread, "acp model", value="model-59")
    await fleet.command(thread, "acp mode", value="Plan")
    await fleet.command(thread, "acp set", option="style", value="ornate")
    chosen = "mode=plan model=model-59 style=ornate"
    assert chosen in await fleet.turn(thread, "options")
    await fleet.stop("worker")
    await fleet.start("worker")
    assert chosen in await fleet.turn(thread, "options")

    session = fleet.record(fleet.session_of(thread))
    assert session["revision"] == "3"
    status = await fleet.command(thread, "acp status")
    for part in (
        "`acpx`",
        "`w_",
        session["agent_session"],
        "model=model-59",
        "closes <t:",
        f"<#{thread}>",
    ):
        assert part in status


async def test_focus_moves_a_session_and_reset_keeps_its_files(fleet):
    await fleet.start()
    discord = fleet.discord
    first = await fleet.spawn(label="Work", task="sh echo kept > file")
    await fleet.sees(first, "✓ Done")
    session, second = fleet.session_of(first), discord.add_thread(discord.channel_id, "other")["id"]
    assert await choices(fleet, second, "focus", "session", "wo") == [session]
    await fleet.command(second, "focus", session="work")
    await fleet.sees(first, "no longer bound")
    discord.say(first, "say unheard")
    assert "recalled: sh echo" in await fleet.turn(second, "recall")

    for number, line in enumerate(("new", "reset")):
        discord.say(second, "say begun; sleep 60")
        await fleet.sees(second, "begun", number + 1)
        await fleet.command(second, line)
        await fleet.sees(second, "fresh conversation", number + 1)
        assert "recalled: \n" in await fleet.turn(second, "recall; sh cat file")
    assert fleet.text(second).count("exit 0: kept") == 2
    assert fleet.record(session)["epoch"] == "2"

    await fleet.command(second, "unfocus")
    await fleet.sees(second, "no longer bound")
    assert "not bound" in await fleet.command(second, "acp sessions", mine=True)
    await fleet.command(second, "acp close", session=session)
    await fleet.sees(second, "Session closed")
    assert "say unheard" not in fleet.prompts()
    assert fleet.text(second).count("is here") == fleet.text(second).count("Session closed") == 1


async def test_only_the_owner_or_an_admin_manages_a_session(fleet):
    discord = fleet.discord
    leads = discord.add_role("leads")["id"]
    owner, peer = (discord.add_user(name)["id"] for name in ("owner", "peer"))
    admin = discord.add_user("admin", roles=[leads])["id"]
    await fleet.start(access={"users": [owner, peer], "admin_roles": [leads]})
    thread = await fleet.spawn(by=owner, label="theirs")
    assert "hello" in await fleet.turn(thread, "say hello", by=peer)
    for line, options in {
        "acp close": {},
        "reset": {},
        "unfocus": {},
        "focus": {"session": "theirs"},
        "session idle": {"duration": "1s"},
    }.items():
        assert "access.admin_roles" in await fleet.command(thread, line, by=peer, **options)
    assert "No open session" in await fleet.command(thread, "acp sessions", by=peer, mine=True)
    assert "Only an admin" in await fleet.command(thread, "acp mode", by=owner, value="reckless")
    assert "Reckless" in await fleet.command(thread, "acp mode", by=admin, value="reckless")
    await fleet.command(thread, "acp close", by=admin)
    await fleet.sees(thread, f"Session closed by <@{admin}>")


async def test_limits_are_shown_set_and_announced(fleet):
    await fleet.start(
        bindings={"max_age": "1d"}, runtime={"install_text": "Ask the platform team."}
    )
    thread = await fleet.spawn()
    assert "**off**" in await fleet.command(thread, "session idle")
    assert "**1d**" in await fleet.command(thread, "session max-age")
    assert "**1h 30m**" in await fleet.command(thread, "session idle", duration="90m")
    assert "**off**" in await fleet.command(thread, "session max-age", duration="OFF")
    assert await fleet.command(thread, "acp install") == "Ask the platform team."
    report = await fleet.command(thread, "acp doctor")
    assert "✓ Backend acpx" in report
    assert "✗" not in report
    await fleet.command(thread, "session idle", duration="300ms")
    await fleet.sees(thread, "reached its idle limit")


async def test_no_command_waits_for_an_agent(fleet):
    fleet.switch("hang-start")
    await fleet.start()
    thread = await fleet.spawn(task="say never")
    await until(lambda: fleet.journal("start"))
    assert "creating" in await fleet.command(thread, "acp status")
    assert "has not started yet" in await fleet.command(thread, "acp model")
    assert "before it started" in await fleet.command(thread, "acp cancel")
    await fleet.command(thread, "acp close")
    await fleet.sees(thread, "Session closed")
    await until(lambda: not fleet.agent_processes())
