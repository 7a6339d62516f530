"""Compares what people posted, what agents received and what threads show.

It reads Discord, the agents' own journal, Redis's key names and the process table, and none of
Threadfleet's code or records. A prompt names its words: "count t7 3 0.1" must show t7.1 t7.2 t7.3.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.support.fleet import json_lines
from tests.support.puppet import mark_of

COUNT = re.compile(r"count (t\d+\w*) (\d+)")
ENDINGS = {"✓ Done": "done", "-# ■ ": "cancelled", "`ACP_": "failed"}
WARNING = "before its latest work was saved"
CANNOT_RESUME = "could not resume"
PIECE = re.compile(r"\bt\d+\w*\.\d+|↻|" + "|".join([WARNING, *ENDINGS]))
PERMANENT = re.compile(r"tf:(format|metrics|history:bytes|activations:count|watermark:.*)")


class Violation(NamedTuple):
    kind: str
    detail: str


@dataclass
class Shown:
    """What a thread shows between two endings."""

    words: list = field(default_factory=list)
    was_handed_over: bool = False
    was_warned: bool = False
    ending: str = ""


def words_of(prompt):
    return [f"{name}.{at + 1}" for name, last in COUNT.findall(prompt) for at in range(int(last))]


def name_of(prompt):
    return match[1] if (match := COUNT.search(prompt)) else None


def turns_shown(texts):
    turns = [Shown()]
    for piece in PIECE.findall("\n".join(texts)):
        if piece in ENDINGS:
            turns[-1].ending = ENDINGS[piece]
            turns.append(Shown())
        elif piece == WARNING:
            turns[-1].was_warned = True
        elif piece == "↻":
            turns[-1].was_handed_over = True
        else:
            turns[-1].words.append(piece)
    return turns if turns[-1].words else turns[:-1]


def check_conversations(fleet, posted):
    """`posted` has each thread's prompts, in order."""
    journal = json_lines(fleet.journal_file)
    received = [it for it in journal if it["event"] == "prompt" and name_of(it["text"])]
    times = Counter(name_of(entry["text"]) for entry in received)
    for name, count in times.items():
        if count > 1:
            yield Violation("replayed", f"{name} reached an agent {count} times")
    for thread, prompts in posted.items():
        texts = fleet.discord.bot_texts(thread) if thread in fleet.discord.channels else []
        yield from _check_thread(thread, prompts, texts, times)
        yield from _check_agent(thread, prompts, texts, received)
    yield from _check_overlap(journal)
    for thread in fleet.discord.threads():
        if thread["id"] not in posted:
            yield Violation("orphan", f"nobody asked for the thread {thread['id']}")
    for text in fleet.discord.bot_texts(fleet.discord.channel_id):
        yield Violation("misplaced", f"the channel shows {text!r}")


def _check_thread(thread, prompts, texts, times_received):
    turns = turns_shown(texts)
    endings = sum(bool(turn.ending) for turn in turns)
    if endings != len(prompts):
        kind = "lost" if endings < len(prompts) else "doubled"
        yield Violation(kind, f"{thread} has {endings} endings for {len(prompts)} prompts")
    if (greetings := sum("is here." in text for text in texts)) != 1:
        yield Violation("doubled" if greetings else "lost", f"{thread}: {greetings} greetings")
    for word, count in Counter(word for turn in turns for word in turn.words).items():
        if count > 1:
            yield Violation("doubled", f"{thread} shows {word} {count} times")
    for prompt, turn in zip(prompts, turns, strict=False):
        wanted, name = words_of(prompt), name_of(prompt)
        is_whole = turn.ending == "done" and not turn.was_handed_over
        if turn.words != (wanted if is_whole else wanted[: len(turn.words)]):
            kind = "lost" if set(turn.words) < set(wanted) else "disordered"
            yield Violation(kind, f"{thread} answers {prompt!r} with {turn}")
            return  # Everything after it would be reported too.
        if turn.ending == "done" and not times_received[name]:
            yield Violation("lost", f"{name} ended well and never reached an agent")


def _check_agent(thread, prompts, texts, received):
    place = {name_of(prompt): at for at, prompt in enumerate(prompts)}
    ours = [entry for entry in received if name_of(entry["text"]) in place]
    order = [place[name_of(entry["text"])] for entry in ours]
    if order != sorted(order):
        yield Violation("disordered", f"{thread}'s prompts reached its agent as {order}")
    yield from _check_memory(thread, prompts, texts, ours)
    if CANNOT_RESUME in "".join(texts) and WARNING not in "".join(texts):
        yield Violation("forgotten", f"{thread} could not resume a conversation that was saved")
    fresh_starts = sum("had saved nothing" in text for text in texts)
    if len({entry["session"] for entry in ours}) > 1 + fresh_starts:
        yield Violation("forgotten", f"{thread} was answered from a blank conversation")


def _check_memory(thread, prompts, texts, received):
    """A finished turn may go missing only if the thread was told, before the next one ended."""
    by_name, kept, is_excused = {name_of(entry["text"]): entry for entry in received}, [], False
    for prompt, turn in zip(prompts, turns_shown(texts), strict=False):
        is_excused |= turn.was_warned
        if entry := by_name.get(name_of(prompt)):
            lost = [
                earlier
                for earlier in kept
                if mark_of(earlier) not in entry["remembers"]
                or ("keep;" in earlier and mark_of(earlier) not in entry["files"])
            ]
            if lost and not is_excused:
                yield Violation("forgotten", f"{thread} had lost {lost} by {prompt!r}, untold")
            kept, is_excused = [earlier for earlier in kept if earlier not in lost], turn.was_warned
        if turn.ending == "done" and not turn.was_handed_over:
            kept.append(prompt)


def _check_overlap(journal):
    """A turn may be cut off by its process's death, but may not go on once the next has begun."""
    latest = {}
    for entry in journal:
        earlier = latest.get(entry.get("session"))
        if entry["event"] == "prompt":
            if earlier and earlier["event"] == "prompt" and earlier["pid"] == entry["pid"]:
                yield Violation("overlap", f"{entry['text']!r} began during {earlier['text']!r}")
            latest[entry["session"]] = entry
        elif entry["event"] == "end":
            if earlier["pid"] == entry["pid"]:
                latest[entry["session"]] = entry
            else:
                yield Violation("overlap", f"{entry['text']!r} outlasted {earlier['text']!r}")


def check_leaks(fleet):
    """For a fleet whose sessions have all been closed and purged, and whose processes are gone."""
    client = fleet.redis.client
    for key in client.scan_iter(count=1000):
        if client.ttl(key) == -1 and not PERMANENT.fullmatch(key):
            yield Violation("leaked", f"the key {key}")
    for process in fleet.agent_processes():
        yield Violation("leaked", f"the process {process.cmdline()}")
