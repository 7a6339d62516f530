"""Long answers and long sessions, on both backends. Our CPU, without the agent's, in ms."""

from functools import partial
from statistics import mean

from benchmarks.rig import cpu_seconds, rig, run, table, warm_turn

AGES = 1, 300, 1000
PROMPT = "say " + "word " * 300


async def cpu_milliseconds(fleet, action, times):
    before = cpu_seconds(fleet)
    for _ in range(times):
        await action()
    return round((cpu_seconds(fleet) - before) * 1000 / times, 1)


async def measure(backend):
    async with rig(backend=backend, stream={"max_output": 2_000_000}) as fleet:
        await fleet.start()
        turns = {age: partial(warm_turn, fleet, await fleet.spawn(), PROMPT) for age in AGES}
        for age, turn in turns.items():
            await cpu_milliseconds(fleet, turn, age)
        # By turns, since a shared machine's speed drifts.
        rounds = [
            {it: await cpu_milliseconds(fleet, turns[it], 20) for it in AGES} for _ in range(5)
        ]
        row = {"Backend": backend}
        row |= {f"From turn {age + 1}": round(mean(it[age] for it in rounds), 1) for age in AGES}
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
