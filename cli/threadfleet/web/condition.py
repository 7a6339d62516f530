"""What a survey says about the fleet's fitness for work."""

from threadfleet_core.store.survey import Survey


def processes(fleet: Survey) -> dict[str, int]:
    """Those that take work, which a draining worker does not."""
    roles = [it.role for it in fleet.processes]
    return {
        "gateway": roles.count("gateway"),
        "worker": sum(not it.draining for it in fleet.workers),
        "projector": roles.count("projector"),
    }


def problems(fleet: Survey) -> list[str]:
    """Why a message would get no answer. Anyone may read these, so they name nothing."""
    return [f"No {kind} is running." for kind, count in processes(fleet).items() if not count]


def free_slots(fleet: Survey) -> int:
    """An idle agent gives way to waiting work, so only a busy one takes a slot."""
    return sum(max(0, it.slots - it.busy) for it in fleet.workers if not it.draining)
