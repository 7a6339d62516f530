"""Discord's rules for messages and threads, seen over plain HTTP."""

import io
import time

import aiohttp
import pytest


@pytest.fixture
def thread(discord):
    return discord.add_thread(discord.channel_id, "work")["id"]


def messages_of(channel_id, message=None):
    return f"/channels/{channel_id}/messages" + (f"/{message['id']}" if message else "")


def row(*components):
    return {"type": 1, "components": list(components)}


def button(custom_id="go", label="Go"):
    return {"type": 2, "style": 1, "custom_id": custom_id, "label": label}


def menu(size):
    options = [{"label": str(n), "value": str(n)} for n in range(size)]
    return {"type": 3, "custom_id": "menu", "options": options}


def layout(*texts):
    return {"flags": 1 << 15, "components": [{"type": 10, "content": text} for text in texts]}


@pytest.mark.parametrize(
    ("largest", "too_large"),
    [
        ({"content": "🙂" * 2000}, {"content": "x" * 2001}),
        ({"content": "x", "nonce": "n" * 25}, {"content": "x", "nonce": "n" * 26}),
        (
            {"embeds": [{"description": "x" * 3000}] * 2},
            {"embeds": [{"description": "x" * 3001}] * 2},
        ),
        (layout("x" * 2000, "x" * 2000), layout("x" * 2000, "x" * 2001)),
        (layout(*"x" * 40), layout(*"x" * 41)),
        (layout("x"), layout("x") | {"content": "x"}),
        *(
            ({"components": fits}, {"components": overflows})
            for fits, overflows in [
                ([row(*map(button, "abcde"))], [row(*map(button, "abcdef"))]),
                ([row(button(c)) for c in "abcde"], [row(button(c)) for c in "abcdef"]),
                ([row(button("a"), button("b"))], [row(button("a"), button("a"))]),
                ([row(button("c" * 100))], [row(button("c" * 101))]),
                ([row(button(label="l" * 80))], [row(button(label="l" * 81))]),
                ([row(menu(25))], [row(menu(26))]),
                ([row(menu(1))], [row(menu(1), button())]),
            ]
        ),
    ],
)
async def test_limits(discord, api, thread, largest, too_large):
    await api.ok("POST", messages_of(thread), largest)
    assert await api.refused("POST", messages_of(thread), too_large) == (400, 50035)
    assert len(discord.visible(thread)) == 1


async def test_a_refused_edit_changes_nothing(discord, api, thread):
    path = messages_of(thread, await api.post(thread, " kept\n"))
    discord.rules.blocked_words.append("turnip")
    assert await api.refused("PATCH", path, {"content": " \n"}) == (400, 50006)
    assert await api.refused("PATCH", path, {"content": "a Turnip"}) == (400, 200000)
    assert discord.bot_texts(thread) == ["kept"]
    theirs = messages_of(thread, discord.say(thread, "mine"))
    assert await api.refused("PATCH", theirs, {"content": "ours"}) == (403, 50005)


async def test_nonce(discord, api, thread):
    once = {"nonce": "n", "enforce_nonce": True}
    first = await api.post(thread, "first", **once)
    assert await api.post(thread, "second", **once) == first
    assert "nonce" not in (await api.ok("GET", messages_of(thread)))[0]

    discord.delete_message(first["id"])
    assert await api.refused("POST", messages_of(thread), {"content": "x", **once}) == (404, 10008)
    discord.rules.nonce_window_s = 0
    await api.post(thread, "late", **once)
    discord.rules.nonce_window_s = 180
    await api.post(thread, "not enforced", nonce="n")
    assert discord.bot_texts(thread) == ["late", "not enforced"]


async def test_pings_follow_allowed_mentions(discord, api, thread):
    owner, guest = discord.user_id, discord.add_user("guest")["id"]
    role = discord.add_role("ops")["id"]
    text = f"<@{owner}> <@!{guest}> <@&{role}> @here"
    reply = {"message_reference": {"message_id": discord.say(thread, "@everyone")["id"]}}

    for content, body, targets in [
        (text, {}, [owner, guest, role, "here"]),
        (text, {"allowed_mentions": {"parse": []}}, []),
        (text, {"allowed_mentions": {"parse": ["roles"], "users": [guest]}}, [guest, role]),
        ("yes", reply, [owner]),
        ("yes", reply | {"allowed_mentions": {"parse": []}}, []),
    ]:
        await api.post(thread, content, **body)
        assert [ping.target for ping in discord.pings] == targets
        discord.pings.clear()

    quiet = await api.post(thread, "@everyone", allowed_mentions={"parse": []})
    await api.ok("PATCH", messages_of(thread, quiet), {"content": "@everyone!"})
    assert [(ping.target, ping.on_edit) for ping in discord.pings] == [("everyone", True)]


async def test_history(discord, api, thread):
    posted = [discord.say(thread, str(n))["id"] for n in range(6)]
    discord.delete_message(posted[2])

    async def page(**query):
        return [m["content"] for m in await api.ok("GET", messages_of(thread), limit=2, **query)]

    assert await page() == ["5", "4"]
    assert await page(after=posted[0]) == ["3", "1"]
    assert await page(before=posted[3]) == ["1", "0"]
    assert await page(after=posted[5]) == []
    assert (await api.ok("GET", f"/channels/{thread}"))["last_message_id"] == posted[5]
    discord.bot.message_content = False
    assert await page() == ["", ""]
    discord.deny(discord.channel_id, "read_message_history")
    assert await page() == []


async def test_a_reply_outlives_what_it_answers(discord, api, thread):
    asked = discord.say(thread, "question")
    answer = discord.say(thread, "answer", reply_to=asked["id"])
    discord.delete_message(asked["id"])
    fetched = await api.ok("GET", messages_of(thread, answer))
    assert (fetched["type"], fetched["referenced_message"]) == (19, None)

    reference = {"message_id": asked["id"]}
    body = {"content": "x", "message_reference": reference}
    assert await api.refused("POST", messages_of(thread), body) == (400, 50035)
    lenient = await api.post(thread, message_reference=reference | {"fail_if_not_exists": False})
    assert lenient["type"] == 0


async def test_a_message_has_one_thread(discord, api):
    starter = await api.post(discord.channel_id)
    path = messages_of(discord.channel_id, starter) + "/threads"
    assert await api.refused("POST", path, {"name": "n" * 101}) == (400, 50035)
    assert (await api.ok("POST", path, {"name": "once"}))["id"] == starter["id"]
    assert await api.refused("POST", path, {"name": "twice"}) == (400, 160004)

    await api.ok("PATCH", f"/channels/{starter['id']}", {"name": "renamed"})
    assert [m["type"] for m in await api.ok("GET", messages_of(starter["id"]))] == [4, 21]
    assert discord.bot_texts(starter["id"]) == []


async def test_archived_locked_and_deleted(discord, api, thread):
    edit = "PATCH", messages_of(thread, await api.post(thread)), {"content": "edited"}
    send = "POST", messages_of(thread), {"content": "sent"}
    for revive in (send, ("PATCH", f"/channels/{thread}", {"archived": False})):
        discord.archive_thread(thread)
        assert await api.refused(*edit) == (400, 50083)
        await api.ok(*revive)
        await api.ok(*edit)

    discord.lock_thread(thread)
    assert await api.refused(*send) == (403, 160005)
    discord.allow(discord.channel_id, "manage_threads")
    await api.ok(*send)

    discord.delete_channel(discord.channel_id)
    assert await api.refused(*send) == (404, 10003)
    assert discord.messages == {}


@pytest.mark.parametrize(
    ("permission", "code"), [("view_channel", 50001), ("send_messages", 50013)]
)
async def test_lost_permission(discord, api, thread, permission, code):
    discord.deny(thread, permission)
    assert await api.refused("POST", messages_of(thread), {"content": "x"}) == (403, code)
    await api.post(discord.channel_id)
    discord.allow(thread, permission)
    await api.post(thread)


async def test_each_bot_has_its_own_token_and_reactions(discord, api, thread):
    other, path = discord.add_bot("other"), messages_of(thread, discord.say(thread, "hi"))
    assert await api.refused("GET", "/users/@me", token="wrong") == (401, 0)
    await api.ok("PUT", f"{path}/reactions/👀/@me", token=other.token)
    [reaction] = (await api.ok("GET", path))["reactions"]
    assert (reaction["emoji"]["name"], reaction["me"]) == ("👀", False)
    await api.ok("DELETE", f"{path}/reactions/👀/@me", token=other.token)
    assert (await api.ok("GET", path))["reactions"] == []


async def test_attachment_links_expire(discord, api, thread):
    message = discord.say(thread, files={"a b.txt": b"bytes"})
    stale = message["attachments"][0]["url"]
    discord.expire_attachments()
    [fresh] = (await api.ok("GET", messages_of(thread, message)))["attachments"]
    async with api.http.get(stale) as gone, api.http.get(fresh["url"]) as found:
        assert (gone.status, await found.read()) == (404, b"bytes")


async def test_an_edit_keeps_the_files_that_it_lists(discord, api, thread):
    message = discord.say(thread, by=discord.bot_id, files={"a.txt": b"a", "b.txt": b"b"})
    first, second = message["attachments"]
    await api.ok("PATCH", messages_of(thread, message), {"content": "both stay"})
    assert message["attachments"] == [first, second]
    await api.ok("PATCH", messages_of(thread, message), {"attachments": [{"id": second["id"]}]})
    assert [discord.file(kept) for kept in message["attachments"]] == [b"b"]
    async with api.http.get(first["url"]) as reply:
        assert reply.status == 404


async def test_a_file_over_the_limit(discord, api, thread):
    form = aiohttp.FormData({"payload_json": "{}"})
    form.add_field("files[0]", io.BytesIO(bytes((10 << 20) + 1)), filename="big.bin")
    url, headers = discord.api_url + messages_of(thread), {"Authorization": f"Bot {discord.token}"}
    async with api.http.post(url, data=form, headers=headers) as reply:
        assert (reply.status, (await reply.json())["code"]) == (413, 40005)


async def test_interaction_deadlines(discord, api):
    command = {"name": "go", "description": "Go"}
    await api.ok("PUT", f"/applications/{discord.bot_id}/commands", [command])
    prompt, late = (discord.run_command(discord.channel_id, "go") for _ in range(2))

    def callback(interaction):
        return "POST", f"/interactions/{interaction.id}/{interaction.token}/callback", {"type": 5}

    follow_up = "POST", f"/webhooks/{discord.bot_id}/{prompt.token}", {"content": "more"}
    assert await api.refused(*follow_up) == (404, 10015)
    await api.ok(*callback(prompt))
    assert await api.refused(*callback(prompt)) == (400, 40060)
    late.sent_at -= 3.01
    assert await api.refused(*callback(late)) == (404, 10062)
    await api.ok(*follow_up)
    await api.ok(*follow_up)
    assert discord.answer_to(prompt) == "more\nmore"
    prompt.sent_at -= 901
    assert await api.refused(*follow_up) == (401, 50027)


async def test_a_big_guild_stays_quick(discord, api):
    started = time.process_time()
    threads = [discord.add_thread(discord.channel_id, str(n))["id"] for n in range(500)]
    for number in range(50_000):
        discord.say(threads[number % 500], str(number))
    for thread in threads:
        assert len(discord.visible(thread)) == 100
    # About a second; anything that scans the guild for each message takes minutes.
    assert time.process_time() - started < 20
