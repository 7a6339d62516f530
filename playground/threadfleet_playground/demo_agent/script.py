"""What the agent does about a prompt: the act whose keyword comes first in it."""

import re
from collections.abc import Callable
from pathlib import Path

from . import tools
from .turn import Turn

INTRODUCTION = "I am a demo agent: a fixed script, not a model."
MENU = """\
I understand:
- `write notes.txt: some text` and `append notes.txt: more`
- `read notes.txt` and `list`
- `plan` for a task in steps
- `long` for an answer with code and a table
- `count to 30`, which is slow enough to cancel
- `recall` for what you have told me"""
GREETER = """\
def greet(name: str) -> str:
    return f"Hello, {name}!"


print(greet("fleet"))
"""
COUNT_PAUSE_S = 0.5


def write(turn: Turn, name: str, text: str | None) -> None:
    turn.say(f"I will write `{name}`.")
    tools.write(turn, name, f"{text or 'Hello from the demo agent.'}\n")
    turn.say(f"Wrote `{name}`.")


def append(turn: Turn, name: str, text: str | None) -> None:
    tools.write(turn, name, f"{tools.read(turn, name)}{text or 'One more line.'}\n")
    turn.say(f"Added to `{name}`.")


def read(turn: Turn, name: str) -> None:
    text = tools.read(turn, name).rstrip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    turn.say(f"`{name}` holds:\n{fence}{Path(name).suffix[1:]}\n{text}\n{fence}")


def list_files(turn: Turn) -> None:
    lines = [f"- `{name}`" for name in tools.list_files(turn)]
    turn.say("\n".join(["My folder holds:", *lines]) if lines else "My folder is empty.")


def plan(turn: Turn) -> None:
    steps: dict[str, Callable[[], object]] = {
        "Look at the folder": lambda: tools.list_files(turn),
        "Write greet.py": lambda: tools.write(turn, "greet.py", GREETER),
        "Read it back": lambda: read(turn, "greet.py"),
    }

    def show(done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(steps)
        entries = [
            {"content": step, "priority": "medium", "status": status}
            for step, status in zip(steps, statuses, strict=False)
        ]
        turn.update("plan", entries=entries)

    turn.say("I will add a small program, in three steps.")
    for done, step in enumerate(steps.values()):
        show(done)
        step()
    show(len(steps))


def long_answer(turn: Turn) -> None:
    turn.say(Path(__file__).with_name("long_answer.md").read_text("utf-8").rstrip())


def count(turn: Turn, limit: str | None) -> None:
    numbers = range(1, int(limit or 30) + 1)
    turn.say(*(f"{number}… " for number in numbers), "done.", gap_s=COUNT_PAUSE_S)


def recall(turn: Turn) -> None:
    earlier = [" ".join(past["prompt"].split())[:200] for past in turn.session.turns]
    lines = [f"{number}. {prompt}" for number, prompt in enumerate(earlier, 1)]
    turn.say("\n".join(["You have told me:", *lines]) if lines else "This is your first message.")


def acknowledge(turn: Turn) -> None:
    turn.say("Noted.")


def explain(turn: Turn) -> None:
    number = len(turn.session.turns) + 1
    turn.say(f"That was message {number}, and my script has no line for it. {MENU}")


_FILE = r"\s+(?:(?:a|the|to|file|called|named)\s+)*(?P<name>[\w./-]*[./][\w./-]*\w)"
_TEXT = r"(?:(?:\s*:|\s+with\b|\s+saying\b)\s*(?P<text>.*\S))?"
ACTS: dict[str, Callable[..., None]] = {
    rf"(?:write|create){_FILE}{_TEXT}": write,
    rf"append{_FILE}{_TEXT}": append,
    rf"(?:read|show){_FILE}": read,
    r"(?:list|ls)\b": list_files,
    r"plan\b": plan,
    r"long\b": long_answer,
    r"count\b(?:(?:\s+to)?\s+(?P<limit>\d{1,4}))?": count,
    r"(?:recall|remember|what did I)\b": recall,
    r"undone\b": acknowledge,  # how Threadfleet tells an agent of `/acp undo`
}


def perform(turn: Turn) -> None:
    if not turn.session.turns:
        turn.say(INTRODUCTION)
    searches = (re.search(rf"(?is)\b{pattern}", turn.prompt) for pattern in ACTS)
    found = [(match, act) for match, act in zip(searches, ACTS.values(), strict=True) if match]
    if not found:
        explain(turn)
        return
    match, act = min(found, key=lambda candidate: candidate[0].start())
    try:
        act(turn, **match.groupdict())
    except tools.Refused as refusal:
        turn.say(str(refusal))
    except (OSError, UnicodeError) as error:
        turn.say(f"That did not work: {error}")
