"""Threads, messages and permissions change under the projector, and nothing blocks for good."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.delivery.rig import conversation
from tests.support.waiting import until
from threadfleet_core.events import File
from threadfleet_projector.discord_api import DiscordApi, Request, Unanswered


@pytest.fixture
async def begun(rig):
    """A thread whose answer has begun."""
    rig.start()
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    return thread, session


def denials(rig):
    return [call for call in rig.discord.calls if call.status == 403]


async def test_an_archived_thread_is_reopened_for_an_edit(rig, begun):
    thread, session = begun
    rig.discord.archive_thread(thread)
    await rig.write(session, " two", end=True)
    assert await rig.finally_shown(thread, session) == ["one two"]


async def test_a_deleted_message_is_replaced_if_it_has_more_to_say(rig, begun):
    thread, session = begun
    rig.discord.delete_message(rig.discord.visible(thread)[-1]["id"])
    await rig.write(session, " two", end=True)
    assert await rig.finally_shown(thread, session) == ["one two"]


async def test_a_deleted_thread_closes_its_session(rig, begun):
    thread, session = begun
    rig.discord.delete_thread(thread)
    await rig.write(session, " two", end=True)
    await until(lambda: rig.state_of(session) == "closed" and rig.is_delivered(session))
    assert not rig.session_of(thread)


async def test_output_waits_for_a_thread_that_refuses_it_and_delays_no_other(rig):
    discord = rig.discord
    rig.start()
    pairs = [await rig.greeted() for _ in range(5)]
    locked, muted, hidden, hung, healthy = (thread for thread, _ in pairs)
    discord.lock_thread(locked)
    discord.deny(muted, "send_messages")
    discord.deny(hidden, "view_channel")
    rig.faults.inject("hang_before", channel_id=hung)
    for _, session in pairs:
        await rig.notify(session, "a", "b")
    await rig.shows(healthy, "a", "b")
    await discord.until(lambda: len(denials(rig)) >= 3)
    assert not any(map(rig.texts, (locked, muted, hidden, hung)))

    discord.lock_thread(locked, False)
    discord.allow(muted, "send_messages")
    discord.allow(hidden, "view_channel")
    rig.faults.clear()
    assert [await rig.finally_shown(*pair) for pair in pairs] == [["a", "b"]] * 5


async def test_giving_up_is_paced_and_later_owned_up_to(rig):
    rig.start(discord={"give_up": "400ms"})
    thread, session = await rig.greeted()
    rig.discord.lock_thread(thread)
    await rig.notify(session, "a", "b")
    await until(lambda: rig.logged("output_dropped"))
    before = len(denials(rig))
    for _ in range(30):
        await rig.write(session, "x")
        await asyncio.sleep(0.02)  # the agent's pace
    await until(lambda: rig.is_delivered(session))
    assert len(denials(rig)) - before < 8  # they count towards a ban

    rig.discord.lock_thread(thread, False)
    await rig.write(session, "!", end=True)
    answer, confession = await rig.finally_shown(thread, session)
    assert answer == "x" * 30 + "!"
    assert "2 message(s) were dropped" in confession


async def test_a_long_outage_does_not_use_up_the_patience_for_a_denial(rig):
    rig.start(discord={"give_up": "300ms"})
    thread, session = await rig.greeted()
    rig.faults.inject("error_before", "create_message", times=4)
    rig.faults.inject("error_before", "create_message", status=403)
    await rig.notify(session, "kept")
    assert await rig.finally_shown(thread, session) == ["kept"]


async def test_filtered_content_is_reported_once_and_the_rest_goes_on(rig, begun):
    thread, session = begun
    rig.discord.rules.blocked_words = ["forbidden"]
    await rig.write(session, " forbidden")
    await rig.discord.until(lambda: len(rig.texts(thread)) == 2)
    await rig.write(session, " more", end=True)
    await rig.notify(session, "next")
    kept, report, following = await rig.finally_shown(thread, session)
    assert (kept, following) == ("one", "next")
    assert "content filter" in report


async def test_a_file_that_may_not_be_attached_is_named_as_missing(rig):
    rig.start()
    thread, session = await rig.greeted()
    rig.discord.deny(thread, "attach_files")
    await rig.emit(session, File(name="a.txt", base64="YQ==", caption="Here"))
    [text] = await rig.finally_shown(thread, session)
    assert "file is missing" in text


@pytest.mark.parametrize("obstacle", ["starter deleted", "no permission"])
async def test_a_thread_that_cannot_be_opened_leaves_no_session(rig, obstacle):
    discord, channel = rig.discord, rig.discord.channel_id
    held = rig.faults.inject("hang_before", "create_thread_from_message")
    rig.start()
    session = await rig.spawn(channel)
    await discord.until(lambda: held.hits)
    if obstacle == "starter deleted":
        discord.delete_message(discord.visible(channel)[0]["id"])
    else:
        discord.deny(channel, "create_public_threads")
    rig.faults.clear()
    await until(lambda: rig.state_of(session) == "closed" and rig.is_delivered(session))
    [report] = discord.bot_texts(channel)
    assert "thread" in report
    assert "the task" not in report
    assert not discord.threads()
    assert not rig.redis.keys("tf:binding:*")


async def test_a_spawn_that_never_reaches_discord_leaves_no_session(rig):
    rig.faults.inject("hang_before", "create_thread_from_message", times=1000)
    rig.start(store={"retention": "200ms"}, discord={"request_timeout": "50ms"})
    await rig.spawn(rig.discord.channel_id)
    await until(lambda: rig.logged("session_closed"))
    assert not rig.redis.keys("tf:binding:*")


async def test_a_child_that_is_unfocused_finishes_its_answer_and_begins_no_other(rig):
    rig.start()
    thread, session = await rig.greeted()
    rig.redis.hset(f"tf:session:{session}", "parent", "s_parent")
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    await rig.store.bindings.unfocus("unfocus", conversation(thread), session)
    await rig.write(session, " two", end=True)
    await rig.write(session, "unseen", end=True)
    answer, _notice = await rig.finally_shown(thread, session)
    assert answer == "one two"


async def test_a_backlog_waits_in_its_stream_and_not_in_the_ledger(rig):
    thread, session = await rig.bind()
    for part in range(60):
        await rig.write(session, f"part{part:02} " * 550)
    await rig.write(session, "end", end=True)
    sizes = []

    def weigh(store):
        run = store.scripts.run

        async def weighed(script, **args):
            sizes.append(len(args.get("state", "")))
            return await run(script, **args)

        store.scripts.run = weighed

    rig.start(tamper=weigh)
    words = " ".join(await rig.finally_shown(thread, session)).split()
    assert words == [*(f"part{part:02}" for part in range(60) for _ in range(550)), "end"]
    assert max(sizes) < 80_000


@pytest.mark.parametrize("text", ["<html>", ""])
async def test_a_proxys_page_is_an_outage_unless_it_refuses_the_request_itself(text):
    async def page(request):
        return web.Response(status=int(request.match_info["status"]), text=text)

    app = web.Application()
    app.router.add_get("/{status}", page)
    async with TestServer(app) as server, aiohttp.ClientSession() as http:
        api = DiscordApi(http, str(server.make_url("")), "token")
        for status in (403, 413, 429):
            assert (await api.send(Request("GET", f"/{status}"))).status == status
        for status in (400, 404, 502, *[200] * bool(text)):
            with pytest.raises(Unanswered):
                await api.send(Request("GET", f"/{status}"))
