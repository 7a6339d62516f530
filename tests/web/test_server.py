import asyncio
import base64

import pytest

from tests.store.bench import text
from tests.web.site import TOKEN, add_sessions, open_site
from threadfleet.web import server
from threadfleet_core.errors import SetupError
from threadfleet_core.events import Done, File
from threadfleet_core.settings.fleet import Settings

GUARDED = ("/", "/metrics", "/api/fleet", "/api/sessions", "/static/app.js")


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}


async def test_all_but_health_needs_the_token(site):
    wrong = [{}, basic(TOKEN[:-1]), basic("é"), {"Authorization": "Basic ="}]
    wrong += [{"Authorization": it} for it in ("Bearer", f"Bearer {TOKEN}x", "Basic é", TOKEN)]
    for path in GUARDED:
        assert {(await site.get(path, headers))[0] for headers in wrong} == {401}
        assert (await site.get(f"{path}?token={TOKEN}", {}))[0] == 401
        assert (await site.get(path))[0] == (await site.get(path, basic(TOKEN)))[0] == 200
        assert (await site.get(path, method="POST"))[0] == 405
    assert await site.get("/healthz", {}) == (200, {"alive": True})


async def test_without_a_token_only_health_is_served(site):
    async with open_site(site.redis, token=None) as closed:
        status, body = await closed.get("/metrics", basic(""))
    assert status == 403
    assert "THREADFLEET_WEB__TOKEN" in body


async def test_a_malformed_request_does_not_put_the_token_in_the_log(site, caplog, capfd):
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
    await reader.readuntil(b"}")
    writer.write(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.read()
    writer.close()
    assert TOKEN not in caplog.text + "".join(capfd.readouterr())


async def test_readiness_gives_its_reasons_and_liveness_outlasts_redis(site, monkeypatch):
    await site.bench.join()
    reasons = ["No gateway is running.", "No projector is running."]
    assert await site.get("/readyz", {}) == (503, {"ready": False, "reasons": reasons})

    monkeypatch.setattr(server, "REDIS_PATIENCE", 0.2)
    site.redis.kill()
    assert (await site.get("/readyz", {}))[1]["reasons"] == ["Redis does not answer."]
    assert await site.answers("/healthz")
    site.redis.start()


async def test_a_port_in_use_is_explained(site):
    settings = Settings(port=site.port, web={"host": "127.0.0.1"})
    with pytest.raises(SetupError, match="Change PORT"):
        await server.serve(settings, site.bench.store, asyncio.Event())


async def test_bad_queries_are_refused(site):
    for query in ("?count=0", "?count=1000", "?offset=-1", "?offset=x", "/s_a?after=+"):
        assert (await site.get(f"/api/sessions{query}"))[0] == 400
    assert (await site.get("/api/sessions/s_a:lease"))[0] == 404


async def test_a_timeline_is_brief_and_continues_where_it_left_off(site):
    session, lease, run = await site.bench.running()
    path = f"/api/sessions/{session}"
    last = (await site.get(path))[1]["events"][-1]
    await lease.finish(run, [text("x" * 50_000), File(name="a.png", base64="QUJD")], Done())
    events = (await site.get(f"{path}?after={last['id']}"))[1]["events"]
    assert [(it["type"], it["text"]) for it in events] == [
        ("text_delta", "x" * 2000 + "…"),
        ("file", "a.png"),
        ("done", ""),
    ]


async def test_looking_writes_nothing_and_costs_the_same_with_10000_sessions(site):
    client = site.redis.client
    session, _, _ = await site.bench.running()

    async def look():
        paths = (*GUARDED, f"/api/sessions/{session}")
        return [len(str((await site.get(path))[1])) for path in paths]

    async def cost():
        await look()  # loads the scripts
        client.config_resetstat()
        changes = client.info()["rdb_changes_since_last_save"]
        size = sum(await look())
        assert client.info()["rdb_changes_since_last_save"] == changes
        return {name: it["calls"] for name, it in client.info("commandstats").items()}, size

    await add_sessions(site.bench, 99)
    few_commands, few_bytes = await cost()
    await add_sessions(site.bench, 9900)
    commands, size = await cost()
    assert commands == few_commands
    assert size < few_bytes * 1.02
