"""Writes tests/data/format-N.jsonl.gz: a backup that has every kind of key.

Run `python -m tests.operator.format_fixture`. Once a format has been released its file stays as
it is, since later versions must open what this one wrote.
"""

import asyncio
import socket
import tempfile
from pathlib import Path

from tests.store.bench import CHANNEL, Bench, idem
from tests.support.fleet import Fleet
from tests.support.waiting import until
from threadfleet_core.events import Notice
from threadfleet_core.keys import Key
from threadfleet_core.records import Prompt, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import FORMAT, archive
from threadfleet_core.store.backup import take_backup
from threadfleet_core.store.link import connection_pool
from threadfleet_core.store.operations import Operations

FILE = Path(__file__).parents[1] / "data" / f"format-{FORMAT}.jsonl.gz"


def kind_of(name):
    """The most exact key that spells this name, or None."""

    def spells(key):
        start, hole, end = key.partition("{}")
        return name.startswith(start) and name.endswith(end) if hole else name == key

    return max(filter(spells, Key), key=len, default=None)


async def converse(fleet):
    """What real processes leave behind when they die in the middle of things."""
    await fleet.start(backend="direct", recovery={"lease": "10m"}, limits={"daily_cost": 100})
    closed = await fleet.spawn(task="say goodbye")
    await fleet.sees(closed, "✓ Done")
    await fleet.command(closed, "acp close")

    thread = await fleet.spawn(label="kept")
    await fleet.turn(thread, "tool Write; sh echo saved > notes.txt; spend 1")
    fleet.discord.say(thread, "say working; ask make; ask make again")
    await until(lambda: fleet.logged("approval_asked"))
    await fleet.press(thread, "Allow")
    await until(lambda: len(fleet.logged("approval_asked")) == 2)
    fleet.discord.say(thread, "say queued")
    await until(lambda: len(fleet.logged("run_queued")) == 4)
    blobs = f"tf:session:{fleet.session_of(thread)}:blobs"
    await until(lambda: fleet.redis.client.exists("tf:metrics", blobs) == 2)
    for name in fleet.processes:
        await fleet.kill(name)


async def add_what_passes_quickly(bench):
    purged, lease, _ = await bench.running(where=None)
    await lease.save_snapshot(in_bucket=True)
    await bench.sessions.close(idem(), purged, "requested")
    await bench.leases.release(purged, worker="w")
    await bench.show((await bench.claims())[purged])
    await bench.on("ZADD", "sessions:closed", 1, purged)
    await bench.sweep()

    parent, lease, run = await bench.running(where=None)
    await lease.follow_up(run, Prompt(text="first in line"))
    await lease.save_snapshot(heir=new_id("s"), in_bucket=True)
    await bench.runs.steer(idem(), parent, bench.request("steer"))
    claim = (await bench.claims())[parent]
    await claim.begin_request("{}", CHANNEL, "urgent", creates=True, hold=600)
    child = await bench.spawn("child", where=None, parent=parent)
    await bench.sessions.announce(idem(), child, Notice(text="yet to be shown"))
    await Operations(bench.store.scripts).pause()


def without_host(value):
    if isinstance(value, list):
        return list(map(without_host, value))
    host = socket.gethostname().encode()
    return b"host" if value == host else value.replace(b'"%s"' % host, b'"host"')


async def main(folder):
    async with Fleet(folder) as fleet:
        await converse(fleet)
        bench = Bench(connection_pool(fleet.redis.url, decode_responses=True))
        bench.prefix = "tf"
        await bench.configure()
        await add_what_passes_quickly(bench)
        await bench.close()
        copy = await take_backup(Settings(redis_url=fleet.redis.url))
    missing = set(Key) - {Key.NOTHING} - {kind_of(it.name.decode()) for it in copy.records}
    assert not missing, f"The scenario writes no {missing}"
    records = [it._replace(value=without_host(it.value)) for it in copy.records]
    archive.save(copy._replace(records=records), FILE)
    FILE.chmod(0o644)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        asyncio.run(main(Path(scratch)))
