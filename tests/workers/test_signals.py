"""Real worker processes that are told to stop, killed and frozen."""

import signal
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.waiting import until
from tests.workers.bench import is_gone
from threadfleet_core.wording import CONTINUE

SHORT_LEASE = {"lease": "2s"}


def tree_of(fleet, worker):
    return psutil.Process(fleet.processes[worker].pid).children(recursive=True)


async def all_gone(processes):
    await until(lambda: all(is_gone(process.pid) for process in processes), 5)


@pytest.mark.parametrize(("number", "everyone"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
async def test_a_handover_fits_in_five_seconds_and_shows_no_error(fleet, number, everyone):
    await fleet.start()
    tasks = ["say a; children; sleep 60", "say b; hang", "say c; ask make"]
    threads = [await fleet.spawn(task=task) for task in tasks]
    await fleet.button(threads[-1], "Allow")
    await until(lambda: len(fleet.prompts()) == 3)
    fleet.switch("hang-start")
    starting = await fleet.spawn(task="say started")
    await until(lambda: len(fleet.journal("start")) == 4)
    await fleet.start("worker.2")
    fleet.switch("hang-start", on=False)

    tree, began = tree_of(fleet, "worker"), time.monotonic()
    for process in tree if everyone else ():
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    assert await fleet.stop("worker", number) == 0
    assert time.monotonic() - began < 5
    await all_gone(tree)

    for thread, task in zip(threads, tasks, strict=True):
        await fleet.sees(thread, "✓ Done")
        assert f"recalled: {task} | Your previous turn" in await fleet.turn(thread, "recall")
        assert not fleet.discord.buttons(fleet.discord.visible(thread)[1]["id"])
    await fleet.sees(starting, "✓ Done")
    assert sorted(fleet.prompts()) == sorted([*tasks, "say started", *[CONTINUE, "recall"] * 3])
    assert not any("⚠" in fleet.text(thread) for thread in [*threads, starting])


async def test_a_killed_worker_leaves_one_notice_and_no_process(fleet):
    await fleet.start(recovery=SHORT_LEASE)
    alone = await fleet.spawn(task="children; say a; hang")
    followed = await fleet.spawn(task="say b; hang")
    fleet.discord.say(followed, "say waited")
    await until(lambda: len(fleet.prompts()) == 2 and len(fleet.logged("run_queued")) == 3)
    await fleet.sees(alone, "\na")
    await fleet.start("worker.2")

    tree, killed_at = tree_of(fleet, "worker"), time.time()
    await fleet.kill("worker")
    await all_gone(tree)
    await fleet.sees(followed, "✓ Done")
    assert fleet.journal("prompt")[2]["t"] - killed_at < 2 + 2
    await fleet.press(alone, "Continue")
    await fleet.sees(alone, "✓ Done")
    assert fleet.prompts()[2:] == ["say waited", CONTINUE]
    assert [fleet.text(thread).count("⚠") for thread in (alone, followed)] == [1, 1]


async def test_a_frozen_worker_writes_nothing_when_it_wakes_and_rejoins(fleet):
    await fleet.start(recovery=SHORT_LEASE | {"continue_after_crash": True})
    thread = await fleet.spawn(task="say a; await go; say stale; hang")
    await fleet.sees(thread, "\na")
    await fleet.start("worker.2")
    fleet.send_signal("worker", signal.SIGSTOP)
    fleet.switch("go")
    await fleet.sees(thread, "✓ Done")
    assert fleet.prompts()[1:] == [CONTINUE]
    assert is_gone(fleet.journal("start")[0]["pid"])

    fleet.send_signal("worker", signal.SIGCONT)
    await until(lambda: len(fleet.logged("worker_joined", "worker")) == 2)
    assert fleet.logged("agent_stopped", "worker")
    assert "recalled: say a;" in await fleet.turn(thread, "recall")
    assert "\nstale" not in fleet.text(thread)
    assert "⚠" not in fleet.text(thread)
