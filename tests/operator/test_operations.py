import json

import pytest

from threadfleet_core.checks import check_fleet
from threadfleet_core.events import Done
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import open_store
from threadfleet_core.store.operations import Operations
from threadfleet_workers.capacity import sized_to_memory


async def test_a_retry_ends_the_wait_and_keeps_the_rest_of_the_state(bench):
    session, operations = await bench.spawn(), Operations(bench.store.scripts)
    claim = (await bench.claims())[session]
    assert not await operations.retry_delivery(session)

    state = {"refused": [], "stalls": {"to": {"until": 9e9, "since": 1.2345678901234567}}}
    await bench.show(claim)
    await bench.on("HSET", f"session:{session}:delivery", "state", json.dumps(state))
    assert await operations.retry_delivery(session)
    (claim,), _ = await bench.deliveries.claim(1)
    state["stalls"]["to"]["until"] = 0
    assert json.loads(claim.saved_state) == state


@pytest.mark.parametrize("reason", ["handover", "agent"])
async def test_only_a_run_that_is_carried_on_has_a_sequel(bench, reason):
    _, lease, run = await bench.running()
    await bench.say("unrelated")
    await lease.finish(run, [], Done(stop_reason="cancelled", cancel_reason=reason))
    following = (await bench.start(lease)).run
    sequel = await Operations(bench.store.scripts).sequel(run)
    assert sequel == (following if reason == "handover" else None)


async def test_damage_in_one_place_does_not_hide_the_other_findings(bench):
    await bench.on("SET", "workers", "not a sorted set")
    await bench.on("SADD", "bindings:discord:main", b"not text: \xff")
    async with open_store(bench.settings, any_format=True) as store:
        report = "\n".join([str(it) async for it in check_fleet(store, bench.settings)])
    assert "✗ The records of processes are damaged" in report
    assert "✗ The records of bindings are damaged" in report
    assert "✓ No stuck deliveries" in report


@pytest.mark.parametrize(
    ("group", "file", "limit", "given", "slots"),
    [
        ("0::/", "memory.max", 512 << 20, {}, 1),
        ("0::/app/web", "app/memory.max", 4 << 30, {}, 7),
        ("4:memory:/docker/1", "memory/memory.limit_in_bytes", 2560 << 20, {}, 4),
        ("4:memory:/", "memory/memory.limit_in_bytes", 1 << 62, {}, 40),
        ("0::/", "memory.max", "max", {}, 40),
        ("0::/", "memory.max", 512 << 20, {"sessions_per_worker": 40}, 40),
    ],
)
def test_a_worker_sizes_itself_to_its_memory(tmp_path, group, file, limit, given, slots):
    for name, text in {"proc/self/cgroup": group, f"sys/fs/cgroup/{file}": limit}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert sized_to_memory(Settings(limits=given), tmp_path).limits.sessions_per_worker == slots


async def test_a_binding_is_stale_unless_its_session_names_it_too(bench):
    async def listed(**which):
        bindings = bench.bindings.of_account("discord", "main", **which)
        return {it.conversation: it.stale async for it in bindings}

    session = await bench.spawn()
    [sound] = await listed()
    stale = [f"discord:main:{name}" for name in ("gone", "elsewhere", "empty")]
    await bench.on("SADD", "bindings:discord:main", *stale)
    await bench.on("HSET", f"binding:{stale[0]}", "session", "s_gone")
    await bench.on("HSET", f"binding:{stale[1]}", "session", session)
    assert await listed(only_stale=True) == dict.fromkeys(stale, True)
    assert await listed() == dict.fromkeys(stale, True) | {sound: False}
