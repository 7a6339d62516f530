import asyncio
import signal
from pathlib import Path

import pytest

from tests.chaos.checker import check_conversations
from tests.chaos.crowd import Crowd
from tests.chaos.storm import PROCESSES, chaos_fleet, settled, weather
from tests.support.waiting import until


@pytest.fixture
async def fleet(tmp_path):
    async with chaos_fleet(tmp_path) as fleet:
        yield fleet


@pytest.mark.timeout(300)
async def test_a_short_storm_loses_and_doubles_nothing(fleet):
    violations, crowd, storm = await weather(fleet, seed=7, turns=200, faults=24, threads=8)
    assert violations == []
    assert len(storm.faults) == 8
    assert crowd.endings["done"] > 100


async def test_a_rolling_restart_under_load_shows_nobody_an_error(fleet):
    await fleet.start(*PROCESSES, recovery={"lease": "15s"}, discord={"request_timeout": "10s"})
    crowd, restarted = Crowd(fleet, meddles=False, seconds=(0.05, 2)), []

    async def roll():
        await until(lambda: crowd.turns > 16)
        for name in PROCESSES:
            await fleet.start(f"{name}b")
            assert await fleet.stop(name) == 0
            restarted.append(name)

    await asyncio.gather(crowd.talk(8, lambda: len(restarted) == len(PROCESSES)), roll())
    assert await settled(lambda: list(check_conversations(fleet, crowd.posted))) == []
    assert crowd.endings["done"] == crowd.turns
    assert any("↻" in fleet.text(thread) for thread in crowd.posted)


async def lose_a_reply_from_discord(fleet, crowd):
    fleet.discord.faults.inject("drop_after", "create_message", text="t1.1")
    thread = crowd.open_thread("count t1 1 0")
    await fleet.sees(thread, "✓ Done")


async def kill_the_worker_in_a_turn(fleet, crowd):
    thread = crowd.open_thread("count t1 1 0; await go")
    await fleet.sees(thread, "t1.1")
    await fleet.kill("worker")
    await until(lambda: not fleet.agent_processes())
    fleet.switch("go")
    await fleet.start("worker")
    await until(lambda: crowd.unanswered(thread) == 0)


async def wake_a_projector_that_was_replaced(fleet, crowd):
    discord = fleet.discord
    hang = discord.faults.inject("hang_after", "create_message", text="t1.1")
    thread = crowd.open_thread("count t1 1 0")
    await until(lambda: hang.hits)
    fleet.send_signal("projector", signal.SIGSTOP)
    crowd.say(thread, "count t2 3 0")
    await fleet.start("projector.2")
    await fleet.sees(thread, "✓ Done", 2)
    await fleet.stop("projector.2")
    discord.rules.nonce_window_s = 0  # as if it had been frozen for minutes
    discord.faults.clear()
    fleet.send_signal("projector", signal.SIGCONT)
    await until(lambda: fleet.logged("claim_lost") or fleet.text(thread).count("t2.1") > 1)


@pytest.mark.parametrize("is_cut_out", [False, True], ids=["whole", "cut"])
@pytest.mark.parametrize(
    ("safeguard", "mishap", "violation"),
    [
        ("nonce", lose_a_reply_from_discord, "doubled"),
        ("started_marker", kill_the_worker_in_a_turn, "replayed"),
        ("fence", wake_a_projector_that_was_replaced, "doubled"),
    ],
)
async def test_the_checker_notices_a_missing_safeguard(
    fleet, safeguard, mishap, violation, is_cut_out
):
    if is_cut_out:
        fleet.program = [str(Path(__file__).with_name("mutant.py")), safeguard]
    fleet.discord.rules.nonce_window_s = 180
    await fleet.start(discord={"nonce_window": "1m", "request_timeout": "2s"})
    crowd = Crowd(fleet)
    await mishap(fleet, crowd)
    await until(lambda: not fleet.redis.client.exists("tf:delivering"))
    found = {each.kind for each in check_conversations(fleet, crowd.posted)}
    assert violation in found if is_cut_out else not found
