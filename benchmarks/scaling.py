"""Workers with 20 slots each, all busy with turns that only wait. Starting sessions counts too."""

import time

from benchmarks.queue_core import Endings, deliver
from benchmarks.rig import add_session, in_batches, rig, run, submit, table
from threadfleet_core.tasks import alongside

SLOTS, SESSIONS, TURNS_EACH = 20, 160, 4


async def turns_per_second(workers, seconds):
    async with rig(backend="parrot", limits={"sessions_per_worker": SLOTS}) as fleet:
        await fleet.start(*(f"worker.{number}" for number in range(workers)))
        endings, began = Endings(), time.perf_counter()

        async def converse(channel):
            await add_session(fleet, channel)
            await in_batches(submit(fleet, channel, str(seconds)) for _ in range(TURNS_EACH))

        async with alongside(deliver(fleet.store, endings)):
            await in_batches(converse(str(number)) for number in range(SESSIONS))
            await endings.take(SESSIONS * TURNS_EACH)
        return SESSIONS * TURNS_EACH / (time.perf_counter() - began)


async def main():
    rows = []
    for seconds in (0.5, 2):
        rates = {workers: await turns_per_second(workers, seconds) for workers in (1, 2, 4)}
        rows += [
            {
                "A turn, s": seconds,
                "Workers": count,
                "Turns a second": round(rate, 1),
                "Of linear": f"{rate / rates[1] / count:.0%}",
            }
            for count, rate in rates.items()
        ]
    table(__doc__, rows)


if __name__ == "__main__":
    run(main)
