"""How many agents fit in a worker's memory."""

from collections.abc import Iterator
from pathlib import Path

from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings

OWN_BYTES = 200 << 20  # the worker and its acpx host
AGENT_BYTES = 500 << 20  # real ones take 250 to 700 MB


def sized_to_memory(settings: Settings, root: Path = Path("/")) -> Settings:
    """With fewer slots, if the operator named no number and the default would not fit."""
    limits, memory = settings.limits, min(_memory_limits(root), default=None)
    if memory is None or "sessions_per_worker" in limits.model_fields_set:
        return settings
    slots = max(1, (memory - OWN_BYTES) // AGENT_BYTES)
    if slots >= limits.sessions_per_worker:
        return settings
    log.info("sized_to_memory", megabytes=memory >> 20, slots=slots)
    smaller = limits.model_copy(update={"sessions_per_worker": slots})
    return settings.model_copy(update={"limits": smaller})


def _memory_limits(root: Path) -> Iterator[int]:
    """Those of our cgroup and the ones above it, in version 2's layout or version 1's."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                limit = _read(root / "sys/fs/cgroup" / controllers / each / name)
                if limit.isdecimal():
                    yield int(limit)


def _read(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""
