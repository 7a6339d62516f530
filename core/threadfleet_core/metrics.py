"""What the fleet counts. Each measure is drawn from log events, so a turn pays nothing in Redis."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Series = tuple[str, ...]
"""A measure's name and its labels' values, or a histogram's name and a bucket's bound or "sum"."""
Totals = Mapping[Series, float]
Amount = tuple[Series, float]

BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)
BUCKETS = (*map(str, BOUNDS), "+Inf")


@dataclass(frozen=True)
class Counter:
    name: str
    meaning: str
    labels: tuple[str, ...] = ()

    def one(self, *values: object) -> Amount:
        return (self.name, *map(str, values)), 1

    def read(self, totals: Totals) -> dict[Series, float]:
        """By the labels' values."""
        found = {at[1:]: total for at, total in totals.items() if at[0] == self.name}
        return found if found or self.labels else {(): 0}


@dataclass(frozen=True)
class Histogram:
    name: str
    meaning: str

    def of(self, milliseconds: float) -> Iterator[Amount]:
        seconds = max(0, milliseconds / 1000)
        yield (self.name, BUCKETS[bisect_left(BOUNDS, seconds)]), 1
        yield (self.name, "sum"), seconds

    def counts(self, totals: Totals) -> list[float]:
        """One for each bucket, without those below it."""
        return [totals.get((self.name, bucket), 0) for bucket in BUCKETS]

    def seconds(self, totals: Totals) -> float:
        return totals.get((self.name, "sum"), 0)


COUNTERS = (
    SPAWNS := Counter("spawns", "New sessions, by how they started.", ("backend", "outcome")),
    TURNS := Counter("turns", "Runs that ended.", ("backend", "outcome")),
    START_FAILURES := Counter("agent_start_failures", "Agents that did not start.", ("cause",)),
    ACTOR_RESTARTS := Counter("actor_restarts", "Actors that were replaced.", ("reason",)),
    WORKERS_LOST := Counter("workers_lost", "Workers that missed their deadline."),
    STALE_BINDINGS := Counter("stale_bindings", "Messages whose session was gone."),
    REPLAYS := Counter("idempotent_replays", "Repeats that were given their first result."),
    REJECTED_PROMPTS := Counter("rejected_prompts", "Messages that were refused.", ("reason",)),
    DISCORD_RETRIES := Counter("discord_retries", "Requests that failed or got no answer."),
    RATE_LIMITS := Counter("discord_rate_limits", "Answers with status 429.", ("scope",)),
    DROPPED := Counter("dropped_messages", "Messages for a deleted or barred thread."),
)
HISTOGRAMS = (
    QUEUE_WAIT := Histogram("queue_wait", "From storing a prompt to starting its run."),
    TURN_TIME := Histogram("turn", "From a run's start to its ending."),
    DELIVERY_TIME := Histogram("delivery", "From storing output to Discord accepting it."),
)


def measure(entry: Mapping[str, Any]) -> Iterator[Amount]:
    """What one log entry adds."""
    event, backend = entry.get("event", ""), entry.get("backend", "")
    outcome = entry.get("code") or event.partition("_")[2]
    match event:
        case "session_idle" | "session_error" | "session_closed" if entry.get("was") == "creating":
            yield SPAWNS.one(backend, "ok" if event == "session_idle" else outcome)
        case "run_running":
            yield from QUEUE_WAIT.of(entry["waited_ms"])
        case "run_completed" | "run_cancelled" | "run_failed":
            yield TURNS.one(backend, outcome)
            if "took_ms" in entry:
                yield from TURN_TIME.of(entry["took_ms"])
        case "delivered":
            yield from DELIVERY_TIME.of(entry["took_ms"])
        case "agent_start_failed":
            yield START_FAILURES.one(entry.get("cause", "unexpected"))
        case "actor_restarted" | "lease_lost":
            yield ACTOR_RESTARTS.one(entry.get("reason", event))
        case "worker_lost":
            yield WORKERS_LOST.one()
        case "replayed":
            yield REPLAYS.one()
        case "refused" if entry["idem"].startswith("message:"):
            yield REJECTED_PROMPTS.one(entry["reason"])
            if entry["reason"].startswith("stale_binding"):
                yield STALE_BINDINGS.one()
        case "discord_request_failed":
            yield DISCORD_RETRIES.one()
        case "discord_rate_limited":
            yield RATE_LIMITS.one("account" if entry["everywhere"] else "route")
        case "output_dropped":
            yield (DROPPED.name,), entry["messages"]


class Tally:
    """What this process has counted and not yet stored."""

    def __init__(self) -> None:
        self._amounts: defaultdict[Series, float] = defaultdict(float)

    def count(self, entry: Mapping[str, Any]) -> None:
        for series, amount in measure(entry):
            self._amounts[series] += amount

    def take(self) -> Totals:
        taken, self._amounts = self._amounts, defaultdict(float)
        return taken
