from tests.store.bench import idem, question
from threadfleet_core.events import PermissionOption, PermissionRuled


async def test_a_grant_settles_the_like_requests_that_are_open(bench):
    session, lease, run = await bench.running()
    options = (*question().options, PermissionOption(id="", name="", kind="allow_session"))
    asked = [question().model_copy(update={"grant": it, "options": options}) for it in "aab"]
    await lease.append(run, asked)
    await bench.store.approvals.decide(idem(), session, asked[0].id, choice=2, by="ann")
    work = await lease.take_work(ready_at=None, approvals=[it.id for it in asked])
    assert (work.decisions, work.grants) == ({asked[0].id: 2, asked[1].id: 2}, {"a"})


async def test_the_record_is_read_across_pages_and_trimmed_by_age(bench):
    session, lease, run = await bench.running()
    rulings = [
        PermissionRuled(request=question(), outcome="allow_once", rule=str(n)) for n in range(250)
    ]
    await bench.on("XADD", "decisions", "1-0", "data", "{}")
    await lease.append(run, rulings)
    record = await bench.store.approvals.record(count=999)
    assert [it.rule for it in reversed(record)] == [it.rule for it in rulings]
    assert await bench.on("XLEN", "decisions") == 250
    assert "decisions" not in await bench.leaks()
    assert await bench.told(session, "permission_ruled") == []
