"""The checks of the store and the fleet that every doctor makes. They only read."""

from collections.abc import AsyncIterator, Iterator
from typing import Literal, NamedTuple

from redis.exceptions import ResponseError

from threadfleet_core.conversations import DISCORD
from threadfleet_core.keys import Key
from threadfleet_core.settings.fleet import MAIN_ACCOUNT, Settings
from threadfleet_core.store import FORMAT, Store
from threadfleet_core.store.bindings import Binding
from threadfleet_core.store.operations import Operations
from threadfleet_core.store.survey import survey

NEARLY_FULL = 0.85
MOST_NAMED = 5
_MARKS = {"ok": "✓", "warning": "⚠", "problem": "✗"}


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    text: str  # with its fix, unless it is ok

    def __str__(self) -> str:
        return f"{_MARKS[self.level]} {self.text}"


def some_of(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + ", …" * (len(names) > MOST_NAMED)


async def check_fleet(
    store: Store, settings: Settings, *, release: bool = False
) -> AsyncIterator[Finding]:
    """With `release`, only what should stop a deploy is a problem."""
    info = await store.link.call("INFO")
    for finding in _check_redis(info, has_password=store.has_password, release=release):
        yield finding
    if mismatch := await _check_format(store):
        yield mismatch
    if mismatch or release:
        return
    checks = {
        "processes": _check_processes(store, settings),
        "bindings": _check_bindings(store, settings),
        "deliveries": _check_deliveries(store),
    }
    for subject, check in checks.items():
        try:
            async for finding in check:
                yield finding
        except (ResponseError, ValueError):
            fix = "Keep a copy with `threadfleet backup`, then restore an earlier one."
            yield Finding("problem", f"The records of {subject} are damaged. {fix}")


async def stale_bindings(store: Store, settings: Settings) -> list[Binding]:
    accounts = {MAIN_ACCOUNT, *settings.accounts}
    return [
        binding
        for account in sorted(accounts)
        async for binding in store.bindings.of_account(DISCORD, account, only_stale=True)
    ]


def _check_redis(report: str, *, has_password: bool, release: bool) -> Iterator[Finding]:
    info = dict(line.split(":", 1) for line in report.splitlines() if ":" in line)
    version = info["redis_version"]
    if int(version.partition(".")[0]) < 7 or info.get("cluster_enabled") == "1":
        yield Finding(
            "problem", f"Redis {version}: use 7 or newer, or Valkey, without cluster mode."
        )
    else:
        yield Finding("ok", f"Redis {info.get('valkey_version', version)} answers.")
    if info.get("role") == "slave":
        yield Finding("problem", "This Redis is a replica. Point REDIS_URL at its primary.")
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
        is_problem = used >= limit and not release  # the deploy may bring the fix
        yield Finding(
            "problem" if is_problem else "warning", f"Redis is {used / limit:.0%} full. {fix}"
        )
    if info.get("aof_enabled") != "1":
        yield Finding(
            "warning", "Redis keeps no append-only file, so a restart loses data. Turn it on."
        )
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        yield Finding("problem", "Redis cannot write to its disk. Free some room there.")


async def _check_format(store: Store) -> Finding | None:
    try:
        found = await store.scripts.command("GET", Key.FORMAT)
    except ResponseError:
        found = "unknown"
    if found in (None, str(FORMAT)):
        return None
    return Finding(
        "problem",
        f"Redis holds data in format {found}, and this Threadfleet knows format {FORMAT}. "
        "Upgrade it, or restore a backup.",
    )


async def _check_processes(store: Store, settings: Settings) -> AsyncIterator[Finding]:
    fleet = await survey(store.scripts)
    logged_in = {each.account for each in fleet.processes if each.role == "gateway"}
    if absent := [
        account for account in settings.tokens or [MAIN_ACCOUNT] if account not in logged_in
    ]:
        fix = "Start `threadfleet gateway`, or read its log."
        yield Finding("problem", f"No gateway is logged in as {some_of(absent)}. {fix}")
    else:
        yield Finding("ok", "A gateway is running.")
    if not fleet.workers:
        yield Finding("problem", "No worker is running. Start `threadfleet worker`.")
    else:
        busy, slots = (sum(getattr(it, name) for it in fleet.workers) for name in ("busy", "slots"))
        yield Finding("ok", f"{len(fleet.workers)} worker(s), with {busy} of {slots} slots busy.")
        if fleet.activations and busy >= slots:
            fix = "Add a worker, or raise limits.sessions_per_worker."
            yield Finding("warning", f"{fleet.activations} session(s) wait for a slot. {fix}")
    for name, health in sorted({it for worker in fleet.workers for it in worker.backends.items()}):
        yield Finding("ok", f"Backend {name}: {health}.")
    for name, health in sorted({it for worker in fleet.workers for it in worker.broken.items()}):
        yield Finding("problem", f"Backend {name} cannot work: {health}")
    if not any(each.role == "projector" for each in fleet.processes):
        yield Finding("problem", "No projector is running. Start `threadfleet projector`.")
    elif count := fleet.overdue_deliveries:
        yield Finding("problem", f"Output of {count} session(s) is overdue. Add a projector.")
    else:
        yield Finding("ok", "A projector is running.")
    if fleet.paused:
        yield Finding("warning", "Dispatch is paused. `threadfleet resume` ends that.")


async def _check_bindings(store: Store, settings: Settings) -> AsyncIterator[Finding]:
    if stale := [binding.conversation for binding in await stale_bindings(store, settings)]:
        fix = "Run /unfocus in each, or `threadfleet stale --repair`."
        yield Finding("warning", f"{len(stale)} stale binding(s): {some_of(stale)}. {fix}")
    else:
        yield Finding("ok", "No stale bindings.")


async def _check_deliveries(store: Store) -> AsyncIterator[Finding]:
    if stuck := [each.session for each in await Operations(store.scripts).stuck_deliveries()]:
        fix = "`threadfleet stuck` says why, and `threadfleet retry` tries again."
        yield Finding("warning", f"Output is stuck in {some_of(stuck)}. {fix}")
    else:
        yield Finding("ok", "No stuck deliveries.")
