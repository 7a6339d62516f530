"""What an earlier version stored must open whole. See format_fixture.py."""

import pytest

from tests.operator.format_fixture import FILE, kind_of
from threadfleet_core.events import PAYLOADS, Done
from threadfleet_core.keys import Key
from threadfleet_core.store import archive
from threadfleet_core.store.operations import Operations
from threadfleet_core.store.restore import restore_backup, write_records
from threadfleet_core.store.survey import survey
from threadfleet_core.store.totals import read_totals
from threadfleet_projector.ledger import Ledger
from threadfleet_workers import snapshots


@pytest.fixture(params=sorted(FILE.parent.glob("format-*.jsonl.gz")), ids=lambda it: it.name)
def stored(request):
    return archive.load(request.param)


async def test_every_record_is_understood(bench, stored, tmp_path):
    await bench.configure(store={"retention": "3650d"})
    store, operations = bench.store, Operations(bench.store.scripts)
    await write_records(store.link, bench.prefix, stored.records)
    await store.check_format()
    kinds = {name: kind_of(name) for name in await bench.keys()}
    assert len(kinds) == len(stored.records)
    assert None not in kinds.values()

    queued = []
    for session in (name.split(":")[1] for name, kind in kinds.items() if kind is Key.SESSION):
        assert (await store.sessions.find(session)).id == session
        await store.sessions.offers(session)
        queued += [run.prompt.text for run in await store.runs.waiting(session)]
        async for event in operations.events(session):
            PAYLOADS[event["type"]].model_validate_json(event["data"])
        state = (await bench.hash(f"session:{session}:delivery")).get("state", "{}")
        ledger = Ledger.model_validate_json(state)
        assert ledger.model_dump_json(exclude_defaults=True) == state
    assert sorted(queued) == ["child", "first in line", "say queued"]
    assert [it.outcome for it in await store.approvals.record()] == ["allow_once"]
    assert [it.stale async for it in store.bindings.of_account("discord", "main")] == [False]
    assert (await survey(store.scripts)).paused
    assert await read_totals(store.scripts)
    kept = await store.sessions.find("kept")
    await snapshots.export(bench.settings, store, kept.id, tmp_path / "out")
    assert [it.read_text() for it in (tmp_path / "out").rglob("notes.txt")] == ["saved\n"]


async def test_it_restores_and_its_sessions_run_again(bench, stored):
    done = await restore_backup(bench.store, bench.settings, stored, replace=False)
    assert not done.damaged
    kept = await bench.sessions.find("kept")
    await bench.runs.ask("again", kept.id, bench.request("again"))
    lease = await bench.hold(kept.id)
    work = await bench.start(lease)
    await lease.finish(work.run, [], Done())
    assert work.prompt.text == "again"
    assert await bench.state(kept.id) == "idle"
