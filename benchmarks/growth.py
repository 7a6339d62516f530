"""Long answers and long sessions, on both backends. Our CPU, without the agent's, in ms."""

from functools import partial
from statistics import mean

from benchmarks.rig import cpu_seconds, rig, run, table, warm_turn

PROMPT = "say " + "word " * 300


async def cpu_milliseconds(fleet, action, times):
    before = cpu_seconds(fleet)
    for _ in range(times):
        await action()
    return round((cpu_seconds(fleet) - before) * 1000 / times, 1)


async def measure(backend):
    async with rig(backend=backend, stream={"max_output": 2_000_000}) as fleet:
        await fleet.start()
        young, old = [partial(warm_turn, fleet, await fleet.spawn(), PROMPT) for _ in range(2)]
        await young()
        await cpu_milliseconds(fleet, old, 900)
        # By turns, since a shared machine's speed drifts.
        rounds = [[await cpu_milliseconds(fleet, it, 20) for it in (young, old)] for _ in range(5)]
        early, late = (round(mean(each), 1) for each in zip(*rounds, strict=True))
        row = {"Backend": backend, "Turns 1 to 100": early, "Turns 901 to 1,000": late}
        for size, words in {"10 KB": 1400, "100 KB": 12_500, "1 MB": 111_000}.items():
            answer = partial(
                warm_turn, fleet, await fleet.spawn(task="say hi"), f"count w {words} 0"
            )
            await fleet.sees(answer.args[1], "✓ Done")
            row[f"{size} answer"] = round(await cpu_milliseconds(fleet, answer, 1))
        return row


async def main():
    table(__doc__, [await measure(backend) for backend in ("acpx", "direct")])


if __name__ == "__main__":
    run(main)
