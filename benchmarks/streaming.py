"""200 threads stream for 30 s at once, under Discord's limits and the default budget."""

import statistics
import time
from itertools import pairwise

from benchmarks.rig import add_session, in_batches, rig, run, submit, table
from tests.support.waiting import until
from threadfleet_core.settings.operation import DiscordSettings

THREADS, SECONDS, WORDS = 200, 30, 150
BUDGET = DiscordSettings().requests_per_second


async def main():
    async with rig(backend="parrot", discord={"requests_per_second": BUDGET}) as fleet:
        discord, client = fleet.discord, fleet.redis.client
        await fleet.start("worker", "projector.1", "projector.2")
        threads = [discord.add_thread(discord.channel_id, "busy")["id"] for _ in range(THREADS)]
        await in_batches(add_session(fleet, thread) for thread in threads)
        await until(lambda: not client.exists("tf:ready", "tf:delivering", "tf:activations"), 60)
        discord.enable_rate_limits()
        began = time.time()
        await in_batches(submit(fleet, thread, f"{SECONDS} {WORDS}") for thread in threads)
        await until(
            lambda: (
                time.time() > began + SECONDS and not client.exists("tf:ready", "tf:delivering")
            ),
            120,
        )

        shown = [[it for it in discord.state.revisions[at] if it.t >= began] for at in threads]
        assert all(
            f"word{WORDS - 1}" in each[-1].text and "✓ Done" in each[-1].text for each in shown
        )
        calls = [call for call in discord.calls if call.t >= began]
        gaps = [max(b.t - a.t for a, b in pairwise(each)) for each in shown]
        row = {
            "429s": sum(call.status == 429 for call in calls),
            "Budget used": f"{len(calls) / (calls[-1].t - began) / BUDGET:.0%}",
            "Last first text, s": round(max(each[0].t for each in shown) - began, 1),
            "Last ending, s after the agents": round(calls[-1].t - began - SECONDS, 1),
            "Longest gap in the median thread, s": round(statistics.median(gaps), 1),
            "In the worst, s": round(max(gaps), 1),
        }
        table(__doc__, [row])


if __name__ == "__main__":
    run(main)
