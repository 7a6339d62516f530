"""Whatever becomes of a request, the thread ends up with each message once."""

import asyncio
import re

import pytest

from tests.support.waiting import until

LOSSES = ["drop_before", "drop_after", "error_before", "error_after"]
FAULTS = [*LOSSES, "hang_before", "hang_after", "rate_limit", "global_rate_limit"]
HASTY = {"request_timeout": "300ms", "nonce_window": "300ms"}


@pytest.mark.parametrize("kind", FAULTS)
async def test_a_create_and_an_edit_each_survive(rig, kind):
    rig.start(discord=HASTY)
    thread, session = await rig.greeted()
    create = rig.faults.inject(kind, "create_message")
    edit = rig.faults.inject(kind, "update_message")
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    await rig.write(session, " two", end=True)
    await rig.notify(session, "three")
    await rig.shows(thread, "one two", "three")
    rig.faults.clear()
    assert await rig.finally_shown(thread, session) == ["one two", "three"]
    assert create.hits == edit.hits == 1


async def test_a_429_is_waited_out_and_a_global_one_by_every_thread(rig):
    rig.start()
    (first, one), (second, other) = await rig.greeted(), await rig.greeted()
    rig.faults.inject("global_rate_limit", "create_message", seconds=0.4)
    await rig.notify(one, "a")
    await until(lambda: rig.redis.hexists("tf:budget:main", "blocked_until"))
    await rig.notify(other, "b")
    await rig.shows(first, "a")
    await rig.shows(second, "b")
    limited, *later = rig.discord.calls_to("create_message")[2:]
    assert [call.t - limited.t > 0.39 for call in later] == [True, True]


async def test_an_edit_that_lands_on_top_of_newer_text_is_undone(rig):
    rig.start(discord={"request_timeout": "300ms", "nonce_window": "1s"})
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    late = rig.faults.inject("hang_before", "update_message")
    await rig.write(session, " two")
    await rig.discord.until(lambda: late.hits)
    await rig.write(session, " three", end=True)
    await rig.shows(thread, "one two three")
    rig.faults.clear()
    await rig.shows(thread, "one two")
    assert await rig.finally_shown(thread, session) == ["one two three"]


async def test_undoing_a_late_edit_does_not_bring_back_a_deleted_message(rig):
    rig.start(discord={"nonce_window": "600ms"})
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    rig.faults.inject("error_before", "update_message")
    await rig.write(session, " secret", end=True)
    await rig.shows(thread, "one secret")
    rig.discord.delete_message(rig.discord.visible(thread)[-1]["id"])
    assert await rig.finally_shown(thread, session) == []
    assert "secret" not in rig.redis.hget(f"tf:session:{session}:delivery", "state")


@pytest.mark.parametrize("kind", ["drop_before", "drop_after"])
async def test_after_the_nonce_is_forgotten_history_decides(rig, kind):
    discord = rig.discord
    discord.rules.nonce_window_s = 0
    rig.start(discord={"nonce_window": "1ms"})
    thread, session = await rig.greeted()
    asked = discord.say(thread, "a question")
    for number in range(120):  # more than a page
        discord.say(thread, f"chatter {number}")
    discord.say(thread, "a refusal", by=discord.bot_id, reply_to=asked["id"])
    discord.say(thread, "renamed", by=discord.bot_id, kind=4)
    discord.say_as_webhook(thread, "a stranger")
    rig.faults.inject(kind, "create_message")
    rig.faults.inject("error_before", "list_messages", times=2)
    await rig.write(session, "one")
    await discord.until(lambda: discord.calls_to("list_messages"))
    await rig.write(session, " two", end=True)
    assert await rig.finally_shown(thread, session) == ["a refusal", "a stranger", "one two"]


async def test_a_forum_posts_own_first_message_is_not_mistaken_for_a_lost_one(rig):
    forum = rig.discord.add_channel("forum", forum=True)["id"]
    rig.faults.inject("drop_before", "create_message")
    rig.start(discord={"nonce_window": "1ms"})
    session = await rig.spawn(forum, forum=True)
    await until(lambda: rig.is_delivered(session))
    [thread] = rig.discord.threads()
    assert len(rig.discord.bot_texts(thread["id"])) == 2


async def test_two_sessions_in_one_thread_do_not_adopt_each_others_messages(rig):
    rig.discord.rules.nonce_window_s = 0
    rig.start(discord={"nonce_window": "1ms"})
    rig.start()
    (thread, one), (_, other) = await rig.greeted(), await rig.greeted()
    for kind in LOSSES:
        rig.faults.inject(kind, "create_message", probability=0.12)
    said = {it: [f"{it} {number}" for number in range(8)] for it in (one, other)}
    await asyncio.gather(*(rig.notify(it, *said[it], to=thread) for it in said))
    await until(lambda: all(map(rig.is_delivered, said)))
    assert {it: [text for text in rig.texts(thread) if it in text] for it in said} == said
    assert rig.discord.calls_to("list_messages")


async def test_a_long_mixed_answer_arrives_whole_and_in_order(rig):
    rig.start(discord={"nonce_window": "200ms"})
    thread, session = await rig.greeted()
    for kind in LOSSES:
        rig.faults.inject(kind, "create_message", "update_message", probability=0.08)
    lines = [f"第{number}行：你好，世界 👩‍👩‍👧 🎉 done" for number in range(200)]  # noqa: RUF001
    code = [f"value_{number} = compute({number})  # 计算" for number in range(200)]
    answer = "\n".join([*lines[:100], "```python", *code, "```", *lines[100:]])
    for at in range(0, len(answer), 331):
        await rig.write(session, answer[at : at + 331])
        await asyncio.sleep(0.005)  # the agent's pace
    await rig.write(session, "\n", end=True)
    texts = await rig.finally_shown(thread, session)
    shown = [line for text in texts for line in text.splitlines() if not line.startswith("```")]
    assert shown == [*lines[:100], *code, *lines[100:]]
    assert all(len(re.findall("^```", text, re.MULTILINE)) % 2 == 0 for text in texts)
    assert any(call.fault for call in rig.discord.calls)


async def test_two_projectors_stay_within_discords_limits(rig):
    rig.discord.enable_rate_limits(per_channel=(5, 1.5))
    # Discord allows 50. The gap is for a busy machine, on which requests bunch up.
    rig.start(discord={"requests_per_second": 32}, stream={"coalesce": "50ms"})
    rig.start()
    pairs = [await rig.bind() for _ in range(16)]

    async def stream(session):
        for number in range(20):
            await rig.write(session, f"{number} ")
            await asyncio.sleep(0.1)  # the agent's pace
        await rig.write(session, "end", end=True)

    await asyncio.gather(*(stream(session) for _, session in pairs))
    await rig.notify(pairs[0][1], *"abcdef")  # more than one thread's window holds
    whole = " ".join([*map(str, range(20)), "end"])
    shown = [await rig.finally_shown(*pair) for pair in pairs]
    assert shown == [[whole, *"abcdef"], *[[whole]] * 15]
    assert len(rig.discord.calls) > 64
    assert not [str(call) for call in rig.discord.calls if call.status == 429]
