import asyncio
import itertools
from collections import Counter

import pytest

from tests.operator.terminal import run
from tests.store.bench import CHANNEL, OTHER, question, text
from tests.support.waiting import until
from threadfleet_core.errors import SetupError
from threadfleet_core.events import ThreadRequested
from threadfleet_core.store import archive
from threadfleet_core.store.backup import take_backup
from threadfleet_core.store.requests import Place
from threadfleet_core.store.restore import restore_backup, write_records
from threadfleet_core.store.sessions import NewThread
from threadfleet_core.tasks import alongside

BINARY = bytes(range(256))


async def test_back_up_under_load_flush_and_restore(fleet):
    await fleet.start(backend="direct", recovery={"lease": "3s"})
    discord, file = fleet.discord, str(fleet.folder / "backup.gz")
    threads = [await fleet.spawn() for _ in range(3)]
    held = threads[0]
    for prompt in ("say <begun>; await go", "say <queued>"):
        discord.say(held, prompt)
    await fleet.sees(held, "<begun>")
    numbers, is_over = itertools.count(), asyncio.Event()

    async def chat(thread):
        while not is_over.is_set():
            await fleet.turn(thread, f"say <{next(numbers)}>")

    chatting = asyncio.gather(*map(chat, threads[1:]))
    await run(fleet, "backup", file)
    # All of this happens after the backup, and must not happen again.
    fleet.switch("go")
    await fleet.sees(held, "✓ Done", 2)
    await fleet.turn(held, "say <later>")
    is_over.set()
    await chatting
    assert "--replace" in await run(fleet, "restore", file, status=1)

    fleet.redis.client.flushall()
    assert "Restored 3 session(s)" in await run(fleet, "restore", file)
    await fleet.sees(held, "restored from a backup")
    surveys = len(fleet.logged("caught_up"))
    await fleet.stop("gateway")  # A new one reads the threads' history.
    await fleet.start("gateway")
    await until(lambda: len(fleet.logged("caught_up")) > surveys)
    for thread in threads:
        await fleet.turn(thread, f"say <after {thread}>")

    shown = "\n".join(map(fleet.text, threads))
    assert set(Counter(fleet.prompts()).values()) == {1}
    answers = [line for line in shown.splitlines() if line.lstrip("\\").startswith("<")]
    assert len(answers) == len(set(answers)) == len(fleet.prompts())
    assert "<later>" in await fleet.turn(held, "recall")
    started = Counter(entry["run"] for entry in fleet.logged("run_running"))
    assert set(started.values()) == {1}


async def test_a_copy_is_of_one_moment_though_it_takes_many_steps(bench):
    await bench.redis("MSET", *(it for n in range(3000) for it in (f"{bench.prefix}:{n}", 1)))
    move = "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[2], 1)"

    async def rename_keys():
        for n in itertools.count():
            names = f"{bench.prefix}:{n}", f"{bench.prefix}:{n + 3000}"
            await bench.redis("EVAL", move, 2, *names)
            await asyncio.sleep(0.002)

    async with alongside(rename_keys()):
        copy = await take_backup(bench.settings)
    names = sorted(int(record.name) for record in copy.records)
    assert names[0] > 0
    assert names == list(range(names[0], names[0] + 3000))


@pytest.mark.parametrize("in_one_step", [False, True])
async def test_keys_of_any_type_and_format_survive_the_file(bench, tmp_path, in_one_step):
    await bench.on("SET", "format", 99)
    await bench.on("SET", "big", BINARY * 10_000, "EX", 1000)
    await bench.redis("RPUSH", f"{bench.prefix}:".encode() + BINARY, *range(1200))
    await bench.on("HSET", "hash", BINARY, BINARY)
    await bench.on("SADD", "set", BINARY)
    await bench.on("ZADD", "zset", *(it for n in range(600) for it in (n / 7, f"m{n}")))
    await bench.on("XADD", "stream", "5-1", "a", BINARY)
    for stream in ("stream", "empty"):
        await bench.redis("XGROUP", "CREATE", f"{bench.prefix}:{stream}", "g", "$", "MKSTREAM")
    await bench.redis("SET", f"{bench.prefix}x:other", 1)
    archive.save(await take_backup(bench.settings, in_one_step=in_one_step), tmp_path / "file")
    loaded = archive.load(tmp_path / "file")
    assert (tmp_path / "file").stat().st_mode & 0o077 == 0
    assert len(loaded.records) == 8

    await bench.redis("FLUSHALL")
    with pytest.raises(SetupError, match="not in format 1"):
        await restore_backup(bench.store, bench.settings, loaded, replace=True)
    await write_records(bench.store.link, bench.prefix, loaded.records)
    again = await take_backup(bench.settings)
    assert [it._replace(ttl=it.ttl > 0) for it in again.records] == [
        it._replace(ttl=it.ttl > 0) for it in loaded.records
    ]
    assert await bench.on("STRLEN", "big") == 2_560_000
    assert float(await bench.on("ZSCORE", "zset", "m599")) == 599 / 7

    (tmp_path / "file").write_bytes((tmp_path / "file").read_bytes()[:-9])
    with pytest.raises(SetupError, match="not a whole backup"):
        archive.load(tmp_path / "file")


async def test_a_restore_leaves_nothing_to_run_and_only_notices_to_show(bench):
    quiet = await bench.spawn(where=None)
    await bench.deliver()
    busy, lease, first_run = await bench.running()
    await bench.say("queued")
    await lease.append(first_run, [text("unshown"), question()])
    child = await bench.spawn("task", Place(OTHER, "1"), parent=busy, mode="oneshot")
    thread = NewThread(CHANNEL, ThreadRequested(name="n", agent="a", owner="ann"))
    opening = await bench.spawn("task", thread)
    broken = await bench.spawn("task", None)
    await bench.on("DEL", f"run:r{broken[1:]}_1")
    await bench.claims()
    copy = await take_backup(bench.settings)

    before = await bench.keys()
    with pytest.raises(SetupError, match="--replace"):
        await restore_backup(bench.store, bench.settings, copy, replace=False)
    assert await bench.keys() == before
    done = await restore_backup(bench.store, bench.settings, copy, replace=True)
    assert set(done.interrupted) == {busy, child, opening, broken}
    assert not done.damaged
    shown = await bench.deliver()
    assert {name: [it.payload.type for it in events] for name, events in shown.items()} == {
        name: ["notice"] for name in done.interrupted
    }
    states = [await bench.state(it) for it in (quiet, busy, child, opening)]
    assert states == ["creating", "idle", "closed", "closed"]
    for pattern in ("*:inbox", "*:urgent", "*:lease", "*:approvals", "activations", "worker*"):
        assert not await bench.keys(pattern)
    assert (await bench.say("posted since the backup")).name == "SKIPPED"
    assert not await bench.redis("KEYS", f"{bench.prefix}~*")


async def test_a_backup_replaces_an_earlier_one_and_no_other_file(fleet):
    (notes := fleet.folder / "notes.txt").write_text("mine")
    (file := fleet.folder / "backup.gz").touch()
    for count in (1, 2):
        fleet.redis.client.set(f"tf:key{count}", "value")
        await run(fleet, "backup", file)
        assert len(archive.load(file).records) == count
    assert "not a backup" in await run(fleet, "backup", notes, status=1)
    assert notes.read_text() == "mine"
