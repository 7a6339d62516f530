"""The state of the whole fleet at one moment."""

from pydantic import Json

from threadfleet_core.events import Value
from threadfleet_core.store.presence import ProcessInfo
from threadfleet_core.store.scripts import Scripts, prefixed


class WorkerInfo(Value):
    id: str
    host: str
    pid: int
    slots: int
    sessions: int
    busy: int
    draining: bool = False
    backends: dict[str, str]  # what each that it has checked reported
    broken: dict[str, str]  # the same, of those that cannot work


class Survey(Value):
    workers: list[WorkerInfo]
    processes: list[Json[ProcessInfo]]
    sessions: int
    waiting: int  # sessions that wait for a person
    activations: int  # sessions that wait for a worker
    overdue_deliveries: int
    history_bytes: int
    paused: bool


async def survey(scripts: Scripts) -> Survey:
    reply = await scripts.run("survey")
    workers = [
        each | {"backends": prefixed(each, "backend:"), "broken": prefixed(each, "broken:")}
        for each in reply["workers"]
    ]
    return Survey.model_validate(reply | {"workers": workers, "processes": [*reply["processes"]]})
