"""The checks of the store and the fleet that every doctor makes. They only read."""

from collections.abc import AsyncIterator, Iterator
from typing import Literal, NamedTuple

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.survey import Survey, survey

NEARLY_FULL = 0.85
_MARKS = {"ok": "✓", "warning": "⚠", "problem": "✗"}


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    text: str  # with its fix, unless it is ok

    def __str__(self) -> str:
        return f"{_MARKS[self.level]} {self.text}"


async def check_fleet(store: Store, settings: Settings) -> AsyncIterator[Finding]:
    for finding in _check_redis(await store.link.call("INFO"), has_password=store.has_password):
        yield finding
    for finding in _check_processes(await survey(store.scripts)):
        yield finding
    stale = [
        binding.conversation
        for account in settings.tokens
        async for binding in store.bindings.of_account("discord", account)
        if binding.stale
    ]
    if stale:
        listed = ", ".join(stale[:5])
        yield Finding("warning", f"{len(stale)} stale binding(s): {listed}. Run /unfocus in each.")
    else:
        yield Finding("ok", "No stale bindings.")


def _check_redis(report: str, *, has_password: bool) -> Iterator[Finding]:
    info = dict(line.split(":", 1) for line in report.splitlines() if ":" in line)
    version = info["redis_version"]
    if int(version.partition(".")[0]) < 7 or info.get("cluster_enabled") == "1":
        yield Finding(
            "problem", f"Redis {version}: use 7 or newer, or Valkey, without cluster mode."
        )
    else:
        yield Finding("ok", f"Redis {info.get('valkey_version', version)} answers.")
    if not has_password:
        yield Finding(
            "problem", "Redis has no password, and agents can reach the network. Set one."
        )
    used, limit = int(info["used_memory"]), int(info.get("maxmemory", 0))
    if limit and (policy := info["maxmemory_policy"]) != "noeviction":
        yield Finding(
            "problem", f"Redis evicts keys ({policy}). Set maxmemory-policy to noeviction."
        )
    if limit and used > limit * NEARLY_FULL:
        fix = "Give it more memory, or lower store.history_bytes and store.retention."
        yield Finding(
            "problem" if used >= limit else "warning", f"Redis is {used / limit:.0%} full. {fix}"
        )
    if info.get("aof_enabled") != "1":
        yield Finding(
            "warning", "Redis keeps no append-only file, so a restart loses data. Turn it on."
        )


def _check_processes(fleet: Survey) -> Iterator[Finding]:
    if not fleet.workers:
        yield Finding("problem", "No worker is running. Start `threadfleet worker`.")
    else:
        busy, slots = (sum(getattr(it, name) for it in fleet.workers) for name in ("busy", "slots"))
        yield Finding("ok", f"{len(fleet.workers)} worker(s), with {busy} of {slots} slots busy.")
    for name, health in sorted({it for worker in fleet.workers for it in worker.backends.items()}):
        yield Finding("ok", f"Backend {name}: {health}.")
    if count := fleet.overdue_deliveries:
        yield Finding(
            "problem", f"Output of {count} session(s) is overdue. Start `threadfleet projector`."
        )
