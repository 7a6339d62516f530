"""Faults, rate limits, and the tools that tests watch them with."""

import asyncio

import aiohttp
import pytest

from tests.support.openapi import assert_conforms
from threadfleet_playground.discord import Call, FakeDiscord


async def attempt(api, content="hello", channel_id=None):
    path = f"/channels/{channel_id or api.discord.channel_id}/messages"
    try:
        reply, _ = await api.send("POST", path, {"content": content})
    except aiohttp.ClientConnectionError:
        return "cut"
    return reply.status


@pytest.mark.parametrize(
    ("kind", "outcome", "stored"),
    [
        ("drop_before", "cut", 0),
        ("drop_after", "cut", 1),
        ("error_before", 502, 0),
        ("error_after", 502, 1),
        ("rate_limit", 429, 0),
        ("global_rate_limit", 429, 0),
    ],
)
async def test_a_fault_strikes_once(discord, api, kind, outcome, stored):
    discord.faults.inject(kind, "create_message")
    assert (await attempt(api), len(discord.messages)) == (outcome, stored)
    assert await attempt(api) == 200
    assert [call.fault for call in discord.calls] == [kind, None]


@pytest.mark.parametrize(("kind", "stored"), [("hang_before", 0), ("hang_after", 1)])
async def test_a_hung_request_lands_though_its_sender_left(discord, api, kind, stored):
    fault = discord.faults.inject(kind)
    sending = asyncio.create_task(attempt(api))
    await discord.until(lambda: fault.hits)
    assert len(discord.messages) == stored
    sending.cancel()
    await asyncio.wait([sending])
    discord.faults.clear()
    assert await discord.until(lambda: discord.bot_texts(discord.channel_id)) == ["hello"]


async def test_a_fault_can_be_aimed(discord, api):
    elsewhere = discord.add_channel("elsewhere")["id"]
    aim = {"text": "answer", "channel_id": discord.channel_id, "skip": 1, "times": 2}
    discord.faults.inject("error_before", "create_message", status=503, **aim)
    assert [await attempt(api), await attempt(api, "answer", elsewhere)] == [200, 200]
    assert [await attempt(api, "an answer") for _ in range(4)] == [200, 503, 503, 200]
    with pytest.raises(ValueError, match="create_message"):
        discord.faults.inject("error_before", "send_message")


def test_chance_follows_the_seed():
    def strikes(seed):
        faults = FakeDiscord(seed=seed).faults
        faults.inject("drop_after", probability=0.3)
        return [n for n in range(200) if faults.draw("create_message", None, "")]

    assert strikes(1) == strikes(1) != strikes(2)
    assert 40 < len(strikes(1)) < 80


async def test_outage_and_latency(discord, api):
    discord.begin_outage()
    assert await attempt(api) == "cut"
    discord.end_outage()
    discord.faults.latency_s = 0.05
    assert await attempt(api) == 200
    assert discord.revisions[0].t - discord.calls[-1].t >= 0.04


async def test_channel_bucket(discord, api):
    discord.enable_rate_limits(per_channel=(2, 60))
    path, body = f"/channels/{discord.channel_id}/messages", {"content": "x"}
    replies = [await api.send("POST", path, body) for _ in range(3)]
    seen = [(reply.status, reply.headers["X-RateLimit-Remaining"]) for reply, _ in replies]
    assert seen == [(200, "1"), (200, "0"), (429, "0")]
    reply, answer = replies[-1]
    assert answer["retry_after"] == float(reply.headers["X-RateLimit-Reset-After"])
    assert (
        await attempt(api, "x", discord.add_thread(discord.channel_id, "own bucket")["id"]) == 200
    )


async def test_global_limit_lifts_when_it_says(discord, api):
    discord.enable_rate_limits(per_second=1)
    replies = await asyncio.gather(*(api.send("GET", "/users/@me") for _ in range(2)))
    [(reply, answer)] = [pair for pair in replies if pair[0].status == 429]
    assert (answer["global"], reply.headers["X-RateLimit-Scope"]) == (True, "global")
    await asyncio.sleep(answer["retry_after"])
    await api.ok("GET", "/users/@me")


async def test_until_sleeps_between_changes_and_explains_a_timeout(discord, api):
    await api.post(discord.channel_id, "the last words")
    looks = []
    with pytest.raises(TimeoutError, match=r"(?s)the last words.*POST create_message"):
        await discord.until(lambda: looks.append(1), timeout=0.1)
    assert len(looks) == 1


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (Call("GET", "/nowhere", "x"), "has no /nowhere"),
        (Call("GET", "/channels/1/messages", "x", {"since": "1"}), "parameter since"),
        (Call("POST", "/channels/1/messages", "x", body={"content": 7}), r"request at \$.content"),
        (Call("GET", "/users/@me", "x", status=200, raw_response=b"{}"), "response at"),
        (Call("POST", "/channels/1/typing", "x", body={}, status=201), "201 is not described"),
    ],
)
def test_the_conformance_check_can_fail(call, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_conforms([call])
