"""Cutting a growing text into messages."""

import re
import unicodedata
from dataclasses import dataclass

from threadfleet_projector.rendering.fences import CLOSER, closed, open_fence

_BLOCK_END = re.compile(r"\n\n|\n(?=```)|(?<=```)\n")
_SENTENCE_END = re.compile(r"[.!?] |[\u3002\uff01\uff1f]")
_WORD_END = re.compile(r"[ \t\u3001\uff0c]")
_HEADING = re.compile(r"#{1,6} .*|\*\*.*\*\*:?")
_FLAG_HALVES = re.compile("[\U0001f1e6-\U0001f1ff]*")
_ATTACHED = re.compile("[\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_JOINER = "\u200d"
QUOTE = "> "


@dataclass(slots=True)
class Page:
    """The text of the message being filled. Its only fences are those that `Formatter` wrote."""

    text: str = ""

    def write(self, text: str, limit: int) -> list[str]:
        """Add `text`, and return the messages that this fills."""
        self.text += text
        room = limit - len(CLOSER)
        full = []
        while len(self.text) > room:
            full.append(self.turn(_best_cut(self.text, room)))
        return [message for message in full if message]

    def turn(self, cut: int | None = None) -> str:
        """Return the message that ends at `cut`, and keep the rest, in the same block or quote."""
        head = self.text[:cut]
        rest = self.text[len(head) :]
        if fence := open_fence(head):
            self.text = fence + rest
        elif rest and _last_line(head).startswith(QUOTE) and not rest.startswith("\n"):
            self.text = QUOTE + rest
        else:
            self.text = rest.lstrip("\n")
        return closed(head)

    def view(self, unsettled: str, limit: int) -> str:
        """The message so far, with as many lines of `unsettled` as fit."""
        room = limit - len(CLOSER) - len(self.text)
        if len(unsettled) > room:
            unsettled = unsettled[: unsettled.rfind("\n", 0, max(room, 0)) + 1]
        return closed(self.text + unsettled)


def _best_cut(text: str, room: int) -> int:
    """The most natural boundary that leaves the message at least half full."""
    half = room // 2
    for cut in _ends(_BLOCK_END, text, half, room):
        head = text[:cut]
        if not open_fence(head) and not _HEADING.fullmatch(_last_line(head.rstrip())):
            return cut

    line_start = text.rfind("\n", 0, room) + 1
    in_code = open_fence(text[:room])
    # A line of code is kept whole at any price. A cut must pass what `turn` puts back.
    earliest = len(in_code or QUOTE)
    if line_start > (earliest if in_code else half):
        return line_start

    for boundary in (_SENTENCE_END, _WORD_END):
        for cut in _ends(boundary, text, half, room):
            if _spans_are_closed(text[line_start:cut]):
                return cut
    cut = max(line_start, text.rfind(" ", 0, room) + 1)
    if cut > earliest:
        return cut
    return next((cut for cut in range(room, half, -1) if _between_characters(text, cut)), room)


def _ends(boundary: re.Pattern[str], text: str, start: int, stop: int) -> list[int]:
    """Where `boundary` ends, last first."""
    return [match.end() for match in boundary.finditer(text, start, stop)][::-1]


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]


def _spans_are_closed(line: str) -> bool:
    return line.count("`") % 2 == line.count("**") % 2 == 0 and line.count("[") <= line.count("]")


def _between_characters(text: str, cut: int) -> bool:
    """False inside what a reader sees as one character: an accented letter, an emoji, a flag."""
    after = text[cut]
    if text[cut - 1] == _JOINER or _ATTACHED.match(after) or unicodedata.category(after)[0] == "M":
        return False
    halves = _FLAG_HALVES.match(text[cut - 1 :: -1])
    return not halves or halves.end() % 2 == 0
