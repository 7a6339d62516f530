"""Memory under steady use: eight threads take turns, and each is replaced after 50."""

import asyncio
import sys
import time

from benchmarks.rig import megabytes, rig, run, table, warm_turn

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 20
# Short, so that what is kept for a time reaches its level early in the run.
KEPT = {"retention": "1m", "idempotency_ttl": "1m"}


async def main():
    async with rig(store=KEPT) as fleet:
        await fleet.start()
        discord, turns, rows = fleet.discord, [0], []

        async def person():
            while True:
                thread = discord.add_thread(discord.channel_id, "soak")["id"]
                await fleet.command(thread, "acp spawn")
                for _ in range(50):
                    await warm_turn(fleet, thread, "tool look; count w 50 0.5")
                    turns[0] += 1
                    await asyncio.sleep(0.5)
                await fleet.command(thread, "acp close")

        people, began = [asyncio.create_task(person()) for _ in range(8)], time.monotonic()
        for share in (0.1, 0.25, 0.5, 0.75, 1):
            left = began + share * MINUTES * 60 - time.monotonic()
            for failed in (await asyncio.wait(people, timeout=left, return_when="FIRST_COMPLETED"))[
                0
            ]:
                failed.result()
            redis = round(fleet.redis.client.info("memory")["used_memory"] / 1e6, 1)
            rows.append(
                {
                    "Minute": share * MINUTES,
                    "Turns": turns[0],
                    "Resident, MB": megabytes(fleet),
                    "Redis data, MB": redis,
                }
            )
        for task in people:
            task.cancel()
        table(__doc__, rows)


if __name__ == "__main__":
    run(main)
