"""The answers. None writes to Redis, and none costs more as sessions are added."""

import re
from pathlib import Path

from aiohttp import web
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from threadfleet.web.condition import free_slots, problems
from threadfleet.web.exposition import Exposition
from threadfleet.web.timeline import LATEST, timeline
from threadfleet_core.metrics import BOUNDS, HISTOGRAMS
from threadfleet_core.records import Overview
from threadfleet_core.store import Store
from threadfleet_core.store.survey import survey
from threadfleet_core.store.totals import read_totals

STORE = web.AppKey("store", Store)
STATIC = Path(__file__).with_name("static")
SHOWN = {
    *("id", "label", "topic", "agent", "backend", "project", "state"),
    *("queued", "approvals", "worker", "active_at", "last_error"),
}

routes = web.RouteTableDef()
routes.static("/static", STATIC)


@routes.get("/healthz")
async def liveness(_: web.Request) -> web.Response:
    return web.json_response({"alive": True})


@routes.get("/readyz")
async def readiness(request: web.Request) -> web.Response:
    return verdict(problems(await survey(request.app[STORE].scripts)))


def verdict(reasons: list[str]) -> web.Response:
    body = {"ready": not reasons, "reasons": reasons}
    return web.json_response(body, status=503 if reasons else 200)


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    store = request.app[STORE]
    memory = dict(re.findall(r"(\w+):(\S+)", await store.link.call("INFO", "memory")))
    exposition = Exposition(await survey(store.scripts), await read_totals(store.scripts), memory)
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=exposition.render(), headers=headers)


@routes.get("/")
async def page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


@routes.get("/api/fleet")
async def fleet(request: web.Request) -> web.Response:
    scripts = request.app[STORE].scripts
    found, totals = await survey(scripts), await read_totals(scripts)
    latency = [
        {"name": it.name, "meaning": it.meaning, "counts": it.counts(totals)} for it in HISTOGRAMS
    ]
    return web.json_response(
        {
            "survey": found.model_dump(mode="json"),
            "problems": problems(found),
            "free_slots": free_slots(found),
            "latency": latency,
            "bounds": BOUNDS,
        }
    )


@routes.get("/api/sessions")
async def sessions(request: web.Request) -> web.Response:
    found = await request.app[STORE].sessions.page(
        count=int(_query(request, "count", r"[1-9][0-9]?", "20")),
        offset=int(_query(request, "offset", r"[0-9]{1,9}", "0")),
        prefix=_query(request, "prefix", r".{0,100}", ""),
        waiting=True if request.query.get("waiting") else None,
    )
    return web.json_response({"sessions": list(map(_shown, found.sessions)), "total": found.total})


@routes.get("/api/sessions/{name}")
async def session(request: web.Request) -> web.Response:
    store = request.app[STORE]
    after = _query(request, "after", r"[0-9]{1,15}-[0-9]{1,15}", "0-0")
    if not (found := await store.sessions.find(request.match_info["name"])):
        raise web.HTTPNotFound(text="There is no such session.\n")
    events = await timeline(store.scripts, found.id, after)
    body = {"session": _shown(found), "events": events, "has_gap": len(events) == LATEST}
    return web.json_response(body)


def _shown(overview: Overview) -> dict[str, object]:
    return overview.model_dump(include=SHOWN)


def _query(request: web.Request, name: str, pattern: str, default: str) -> str:
    value = request.query.get(name, default)
    if not re.fullmatch(pattern, value):
        raise web.HTTPBadRequest(text=f"`{name}` must match {pattern}\n")
    return value
