import json
import subprocess

import pytest

from tests.deploy.programs import promtool
from tests.support.redis_server import RedisServer
from tests.web.site import open_site
from threadfleet_core.metrics import Tally
from threadfleet_core.store.totals import Reporter

pytestmark = pytest.mark.slow


def accepts(*arguments, given=""):
    done = subprocess.run([promtool(), *arguments], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


async def test_the_metrics(tmp_path):
    tally = Tally()
    tally.count({"event": "run_completed", "backend": 'odd "name"\\\n', "took_ms": 1200})
    with RedisServer(tmp_path) as redis:
        async with open_site(redis) as site:
            await Reporter(site.bench.store.scripts, tally).save()
            _, page = await site.get("/metrics")
    assert "threadfleet_turn_seconds_sum 1.2" in page
    accepts("check", "metrics", given=page)


def test_the_alerts(pytestconfig):
    accepts("check", "rules", pytestconfig.rootpath / "deploy/alerts.yml")
    accepts("test", "rules", pytestconfig.rootpath / "tests/deploy/alert_cases.yml")


def test_the_panels_queries(pytestconfig, tmp_path):
    panels = json.loads((pytestconfig.rootpath / "deploy/grafana.json").read_text())["panels"]
    queries = [it["expr"].replace("$__rate_interval", "5m") for p in panels for it in p["targets"]]
    rules = [{"record": f"query{number}", "expr": it} for number, it in enumerate(queries)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    accepts("check", "rules", tmp_path / "rules")
