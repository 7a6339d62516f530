import json
import re
import subprocess
import sys

import pytest

from tests.support.waiting import until
from tests.web.site import TOKEN, Site
from threadfleet_core import metrics
from threadfleet_core.store.totals import Reporter, read_totals


@pytest.mark.parametrize(
    ("entry", "series"),
    [
        ({"event": "session_idle", "was": "running"}, []),
        (
            {"event": "session_error", "was": "creating", "backend": "b", "code": "ACP_X"},
            [("spawns", "b", "ACP_X")],
        ),
        ({"event": "run_cancelled", "backend": "b"}, [("turns", "b", "cancelled")]),
        ({"event": "delivered", "took_ms": 100}, [("delivery", "0.1"), ("delivery", "sum")]),
        ({"event": "delivered", "took_ms": 1e7}, [("delivery", "+Inf"), ("delivery", "sum")]),
        ({"event": "actor_restarted", "reason": "stuck"}, [("actor_restarts", "stuck")]),
        ({"event": "lease_lost"}, [("actor_restarts", "lease_lost")]),
        ({"event": "refused", "idem": "interaction:1", "reason": "closed"}, []),
        (
            {"event": "discord_rate_limited", "everywhere": True},
            [("discord_rate_limits", "account")],
        ),
    ],
)
def test_what_a_log_entry_adds(entry, series):
    assert [at for at, _ in metrics.measure(entry)] == series


def test_counting_keeps_errors_in_the_log_and_needs_no_prometheus():
    script = """
import logging, sys
from threadfleet_core import logs, service
logs.configure_logs("test", "error")
logs.log.warning("lease_lost")
logs.log.exception("actor_restarted", reason="crashed")
logging.getLogger("other").critical("trouble")
assert len(logs.tally.take()) == 2 and "prometheus_client" not in sys.modules
"""
    lines = subprocess.check_output([sys.executable, "-c", script]).splitlines()
    assert [json.loads(it)["event"] for it in lines] == ["actor_restarted", "library"]


async def test_a_batch_counts_once_though_repeated_and_an_empty_one_is_not_sent(site):
    site.bench.repeats, scripts, tally = True, site.bench.store.scripts, metrics.Tally()
    for _process in range(2):
        async with Reporter(scripts, tally).running():
            tally.count({"event": "replayed"})
    assert await read_totals(scripts) == {("idempotent_replays",): 2}

    site.redis.client.config_resetstat()
    await Reporter(scripts, tally).save()
    assert "cmdstat_evalsha" not in site.redis.client.info("commandstats")


async def test_a_real_fleet_is_counted_even_when_it_logs_only_errors(fleet):
    site = Site()
    fleet.configure(port=site.port, web={"token": TOKEN, "host": "127.0.0.1"}, backend="direct")
    await fleet.start("gateway")
    for name in ("worker", "projector", "web"):
        fleet.launch(name, THREADFLEET_LOG_LEVEL="error")
    await until(lambda: site.answers("/readyz"), 30)
    thread = await fleet.spawn()
    await fleet.turn(thread, "sleep 0.3; say hello")
    assert (await site.metrics())["free_slots"] > 0
    for name in ("worker", "projector"):  # Each saves its counts as it stops.
        await fleet.stop(name)
        assert '"level":"info"' not in fleet.output(name)
    fleet.redis.client.delete(f"tf:session:{fleet.session_of(thread)}")
    fleet.discord.say(thread, "anyone there?")
    await fleet.sees(thread, "ACP_STALE_BINDING")

    async def with_the_gateways_counts():
        found = await site.metrics()
        return found["stale_bindings_total"] and found

    found = await until(with_the_gateways_counts)
    assert found['spawns_total{backend="direct",outcome="ok"}'] == 1
    assert found['turns_total{backend="direct",outcome="completed"}'] == 1
    assert found["queue_wait_seconds_count"] == found["turn_seconds_count"] == 1
    assert found['turn_seconds_bucket{le="0.25"}'] == 0
    assert found["delivery_seconds_count"] == found['delivery_seconds_bucket{le="30"}'] >= 2
    assert found["stale_bindings_total"] == 1
    assert found['processes{type="worker"}'] == 0
    assert await fleet.stop("web") == 0


async def test_alerts_and_panels_name_real_metrics_and_real_runbook_sections(site, pytestconfig):
    root = pytestconfig.rootpath
    alerts = (root / "deploy/alerts.yml").read_text()
    panels = json.dumps(json.loads((root / "deploy/grafana.json").read_text()))
    served = set(re.findall(r"# TYPE (\w+)", (await site.get("/metrics"))[1]))
    used = {it.removesuffix("_bucket") for it in re.findall(r"threadfleet_\w+", alerts + panels)}
    assert used == served

    manual = (root / "docs/monitoring.md").read_text()
    assert [it for it in served if f"`{it.removeprefix('threadfleet_')}`" not in manual] == []
    headings = re.findall(r"^## (.*)", (root / "docs/runbook.md").read_text(), re.MULTILINE)
    anchors = {it.lower().replace(" ", "-") for it in headings}
    assert set(re.findall(r"runbook\.md#(\S+)", alerts)) <= anchors
