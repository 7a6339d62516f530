import zlib
from base64 import b64decode, b64encode

import pytest

from tests.snapshots.s3_server import s3_server
from tests.support.waiting import until
from threadfleet_core.records import new_id
from threadfleet_core.store.scripts import LeaseLost
from threadfleet_workers.snapshots.bucket import bucket_of
from threadfleet_workers.snapshots.sweeping import sweep

NOISE = "head -c 400000 /dev/urandom > noise"
SOON = {"keep_folders": "1ms"}


async def purge(rig, session):
    await rig.store.sessions.close(f"close {session}", session, "requested")
    await until(lambda: not rig.holder(session))
    rig.redis.client.zrem("tf:ready", session)  # There is no projector to deliver its events.
    rig.redis.client.zadd("tf:sessions:closed", {session: 0})
    await rig.store.scripts.run("sweep")


async def test_a_bucket_carries_a_session_and_its_fork_until_each_is_purged(rig, tmp_path):
    async with s3_server(tmp_path / "s3") as url:
        await rig.move(snapshots={"url": url})
        session, fork = await rig.begin(), new_id("s")
        checksum = await rig.sh(session, f"{NOISE}; cksum noise")
        await rig.saved(session)
        await rig.move(snapshots={"url": url})
        assert await rig.sh(session, "cksum noise") == checksum
        await rig.snapshots(session).copy_to(fork)
        assert rig.stored() == 0
        await purge(rig, session)
        await sweep(rig.worker._context)
        assert not await bucket_of(rig.settings).names(session)
        assert await rig.sh(await rig.begin(fork), "cksum noise") == checksum
        await purge(rig, fork)
        await sweep(rig.worker._context)
        assert not await bucket_of(rig.settings).names(fork)
        assert not rig.redis.client.keys("*snapshot*")

        await rig.move(snapshots={"url": url.replace("secret", "mistake")})
        refused = await rig.begin()
        await rig.sh(refused, "touch kept")
        await until(lambda: "`snapshots.url`" in rig.notices(refused))
        await rig.worker.stop()


async def test_nothing_is_left_of_a_purged_session_or_of_a_fork_that_never_began(rig):
    await rig.move()
    session, fork = await rig.begin(), new_id("s")
    await rig.sh(session, NOISE)
    await rig.snapshots(session).copy_to(fork)
    await purge(rig, session)
    assert rig.stored() > 400_000
    rig.redis.client.zadd("tf:snapshots:heirs", {fork: 0}, xx=True)
    await rig.store.scripts.run("sweep")
    assert not rig.redis.client.keys("*snapshot*") + rig.redis.client.keys("*blobs")


async def test_a_turn_stores_its_new_bytes_and_outdated_ones_are_dropped(rig):
    await rig.move(snapshots={"undo_steps": 1})
    session = await rig.begin()
    await rig.sh(session, "head -c 200000 /dev/urandom | base64 >> ~/talk/log.jsonl")
    await rig.saved(session)
    before = rig.stored()
    await rig.turn(session, "hello")
    await rig.saved(session)
    assert 0 < rig.stored() - before < 600
    for _ in range(12):
        await rig.sh(session, NOISE)
    await rig.saved(session)
    assert rig.stored() < 4_000_000
    checksum = await rig.sh(session, "cksum noise")
    await rig.move()
    assert await rig.sh(session, "cksum noise") == checksum


@pytest.mark.parametrize(
    ("limit", "maxmemory", "cause"),
    [
        ({"max_bytes": 1_000_000}, 0, "`noise` alone"),
        ({"redis_bytes": 1_000_000}, 0, "no room"),
        ({}, 7_000_000, "no room"),
    ],
)
async def test_work_too_large_to_save_is_announced_and_kept(rig, limit, maxmemory, cause):
    rig.redis.client.config_set("maxmemory", maxmemory)
    await rig.move("a", snapshots=limit)
    session = await rig.begin()
    await rig.sh(session, "touch small")
    await rig.sh(session, "head -c 3000000 /dev/urandom > noise")
    await rig.turn(session, "remember this")
    await rig.move("b")
    assert rig.notices(session).count(cause) == 1
    assert await rig.sh(session, "ls; grep -c '^remember' ~/talk/log.jsonl") == "small\n1"
    assert "before its latest work was saved" in rig.notices(session)
    await rig.move("a", snapshots=SOON)
    await sweep(rig.worker._context)
    await rig.sh(session, "true")
    await rig.move("a", snapshots=SOON)
    await sweep(rig.worker._context)
    assert list(rig.work(session).parent.glob("unsaved-work-*/noise"))


async def test_a_saved_folder_is_cleared_once_nobody_uses_it(rig):
    await rig.move("a", snapshots=SOON)
    session = await rig.begin()
    await rig.sh(session, "touch file")
    await rig.saved(session)
    await sweep(rig.worker._context)
    assert rig.work(session).exists()
    await rig.move("a", snapshots=SOON)
    await sweep(rig.worker._context)
    await until(lambda: not list(rig.settings.home.glob("sessions/*")))
    assert await rig.sh(session, "ls") == "file"


async def test_no_credential_and_nothing_behind_a_link_is_saved(rig, tmp_path):
    (tmp_path / "private").write_text("behind a link")
    links = f"ln -s {tmp_path} .; ln -s {tmp_path} ~/talk"
    login = {"login": ["KEY"], "set_env": {"KEY": "the-agents-key"}}
    await rig.move(agents={"puppet": login})
    session = await rig.begin()
    await rig.sh(
        session,
        f"echo key=$KEY | tee .env >> ~/talk/log.jsonl; {links}",
    )
    await rig.saved(session)
    blobs = rig.redis.client.hvals(f"tf:session:{session}:blobs")
    everything = b"".join(zlib.decompress(b64decode(blob)) for blob in blobs).decode()
    assert everything.count("key=*****") == 2
    assert not any(it in everything for it in ("agents-key", "not for saving", "behind a link"))


async def test_a_damaged_snapshot_fails_the_turn_and_a_lost_lease_saves_nothing(rig):
    await rig.move()
    session = await rig.begin()
    await rig.sh(session, "echo precious > file")
    lease = rig.snapshots(session)._line.lease
    await rig.move()
    with pytest.raises(LeaseLost):
        await lease.save_snapshot(head="{}")
    key = f"tf:session:{session}:blobs"
    for name, blob in rig.redis.client.hgetall(key).items():
        if zlib.decompress(b64decode(blob)) == b"precious\n":
            rig.redis.client.hset(key, name, b64encode(zlib.compress(b"other")))
    assert await rig.turn(session, "hello") == ("", "workspace_failed")
