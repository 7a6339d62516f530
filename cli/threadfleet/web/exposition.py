"""The whole fleet in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from threadfleet.web.condition import free_slots, processes
from threadfleet_core.metrics import BUCKETS, COUNTERS, HISTOGRAMS, Totals
from threadfleet_core.store.survey import Survey

PREFIX = "threadfleet_"


@dataclass
class Exposition(Collector):
    fleet: Survey
    totals: Totals
    memory: dict[str, str]
    """What Redis says to INFO."""

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        for counter in COUNTERS:
            name = PREFIX + counter.name
            family = CounterMetricFamily(name, counter.meaning, labels=counter.labels)
            for labels, total in sorted(counter.read(self.totals).items()):
                family.add_metric(labels, total)
            yield family
        for histogram in HISTOGRAMS:
            yield HistogramMetricFamily(
                f"{PREFIX}{histogram.name}_seconds",
                histogram.meaning,
                buckets=list(zip(BUCKETS, accumulate(histogram.counts(self.totals)), strict=True)),
                sum_value=histogram.seconds(self.totals),
            )
        live = GaugeMetricFamily(f"{PREFIX}processes", "Live processes.", labels=["type"])
        for kind, count in processes(self.fleet).items():
            live.add_metric([kind], count)
        yield live
        for name, meaning, value in self._levels():
            yield GaugeMetricFamily(PREFIX + name, meaning, value)

    def _levels(self) -> Iterator[tuple[str, str, float]]:
        fleet, memory = self.fleet, self.memory
        yield "sessions", "Open sessions.", fleet.sessions
        yield "backlog", "Sessions that wait for a worker.", fleet.activations
        yield "slots", "Agents that the workers may run.", sum(it.slots for it in fleet.workers)
        yield "free_slots", "Slots without a busy agent.", free_slots(fleet)
        yield "awaiting_person", "Sessions that wait for a person.", fleet.waiting
        yield "overdue_deliveries", "Sessions whose output is late.", fleet.overdue_deliveries
        yield "paused", "1 while dispatch is paused.", fleet.paused
        yield "history_bytes", "Stored events.", fleet.history_bytes
        yield "redis_used_bytes", "Redis's memory.", int(memory.get("used_memory", 0))
        yield "redis_limit_bytes", "Redis's maxmemory, or 0.", int(memory.get("maxmemory", 0))
