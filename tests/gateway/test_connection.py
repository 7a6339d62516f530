"""The gateway gets connected and stays so, unaided and within Discord's allowance."""

import asyncio

import pytest

from tests.gateway.watching import has_queued, start_gateway
from tests.support.waiting import until
from threadfleet_gateway import gateway
from threadfleet_gateway.connection import IDENTIFY_RESERVE, identify_pause


async def test_discord_is_down_at_the_start(rig):
    rig.discord.begin_outage()
    starting = asyncio.create_task(start_gateway(rig))
    await until(lambda: len(rig.logged("discord_unreachable")) > 1)
    rig.discord.end_outage()
    rig.faults.refuse_gateway = True
    await until(lambda: rig.logged("gateway_unreachable"))
    rig.faults.clear()
    await starting
    assert rig.discord.connections == 1


async def test_an_error_from_the_allowance_lookup_is_retried(rig):
    fault = rig.faults.inject("error_before", "get_bot_gateway", status=503)
    await start_gateway(rig)
    assert fault.hits


async def test_a_silent_connection_is_replaced(rig, monkeypatch):
    monkeypatch.setattr("threadfleet_gateway.desk.LONGEST_SILENCE", 0.7)
    rig.discord.rules.heartbeat_interval_s = 0.2
    thread, session = await rig.bind()
    await start_gateway(rig)
    rig.discord.silence_gateway()
    rig.discord.say(thread, "anyone?")
    await has_queued(rig, session, "anyone?")
    assert rig.discord.calls_to("resume")


async def test_a_session_that_cannot_be_resumed_is_given_up(rig, monkeypatch):
    monkeypatch.setattr("threadfleet_gateway.connection.LONGEST_RETRY", 0.02)
    thread, session = await rig.bind()
    state = type(rig.discord.state)
    with monkeypatch.context() as patch:
        patch.setattr(state, "gateway_url", rig.discord.gateway_url.rstrip("/") + "/retired")
        await start_gateway(rig)
    rig.discord.break_gateway()
    rig.discord.say(thread, "anyone?")
    await has_queued(rig, session, "anyone?")
    assert len(rig.discord.calls_to("identify")) == 2


async def test_a_restart_with_few_identifies_left_waits(rig):
    rig.discord.bot.identifies_left = 400
    for restart in range(3):
        service = rig.start(gateway.serve)
        await until(lambda restart=restart: len(rig.logged("identify_paced")) > restart)
        await rig.kill(service)
    assert rig.discord.bot.identifies_left == 400


@pytest.mark.parametrize("gateways", [1, 3])
def test_a_day_of_crashing_leaves_a_reserve(gateways):
    remaining, left = 1000, 86_400
    while (left := left - 0.5 - identify_pause(1000, remaining, left)) > 0:
        remaining -= gateways
    assert IDENTIFY_RESERVE - gateways < remaining < 100
