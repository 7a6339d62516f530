"""An agent's Markdown, rewritten as it arrives into what Discord can draw."""

import re
from dataclasses import dataclass, field, replace

from threadfleet_projector.rendering import tables
from threadfleet_projector.rendering.fences import FENCE, defuse
from threadfleet_projector.rendering.pages import QUOTE

_LONGEST_HELD_LINE = 1000
_LONGEST_HELD_TABLE = 1500

_PIECES = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE_LINE = re.compile(r"([ \t]*)(`{3,}(?!.*`)|~{3,})(.*)\n")
_UNDECIDED = re.compile(r"[ \t]*(`*|~*|(```|~~~|\|).*)")
_UNDECIDED_IN_CODE = re.compile(r"[ \t]*((`+|~+)\s*)?")
_LANGUAGE = re.compile(r"\w[\w+#.-]{0,19}", re.ASCII)
_DEEP_HEADING = re.compile(r"^#{4,6}(?= )")
_HASHES = re.compile("#+")


@dataclass(slots=True)
class Block:
    """A code block, as the agent opened it."""

    marker: str
    indent: int
    language: str


@dataclass(slots=True)
class Formatter:
    """Text passes straight through, unless its line may yet become a fence or a table's row.

    What is returned is settled: later text never changes it.
    """

    line: str = ""  # the start of a line, held back
    passing: bool = False  # the start of this line has been written
    tail: str = "\n\n"  # the last two characters written
    block: Block | None = None
    rows: list[str] = field(default_factory=list)  # held back, to measure the columns
    columns: list[tables.Column] = field(default_factory=list)  # of the table being written

    def feed(self, text: str) -> str:
        return "".join([self._piece(piece) for piece in _PIECES.findall(text)])

    def quote(self, text: str) -> str:
        """Write `text` as a block quote. Call `finish` before and after a run of these."""
        return "".join(
            self._text(QUOTE + piece if self.tail.endswith("\n") else piece)
            for piece in _PIECES.findall(text)
            if piece.strip() or not self.tail.endswith("\n")
        )

    def aside(self, line: str) -> str:
        """Put in a line of our own, outside any code block."""
        written = self.settle()
        if not self.block:
            return written + self._text(f"{line}\n")
        written += self._fence() + self._text(f"{line}\n")
        return written + self._fence(self.block.language)

    def settle(self) -> str:
        """End the line, and write all that was held back."""
        written = self._piece("\n") if self.line or not self.tail.endswith("\n") else ""
        self.passing = False
        return written + self._end_table()

    def finish(self) -> str:
        """Settle, close a block that the agent left open, and end the paragraph."""
        written = self.settle()
        if self.block:
            self.block = None
            written += self._fence()
        return written + ("" if self.tail == "\n\n" else self._text("\n"))

    def unsettled(self) -> str:
        """The table that is held back, as it would look if it ended here."""
        if self.block or not (self.rows or self.line.lstrip().startswith("|")):
            return ""
        return replace(self, rows=self.rows.copy()).settle()

    def _piece(self, piece: str) -> str:
        """`piece` has a line break at its end, or none."""
        is_whole = piece.endswith("\n")
        if self.passing:
            self.passing = not is_whole
            return self._text(piece)
        line, self.line = self.line + piece, ""
        if len(line) <= _LONGEST_HELD_LINE:
            if is_whole:
                return self._whole_line(line)
            if self._is_undecided(line):
                self.line = line
                return ""
        self.passing = not is_whole
        return self._ordinary(line)

    def _is_undecided(self, line: str) -> bool:
        if self.block:
            return bool(_UNDECIDED_IN_CODE.fullmatch(line))
        return bool(_UNDECIDED.fullmatch(line) or _HASHES.fullmatch(line))

    def _whole_line(self, line: str) -> str:
        if fence := _FENCE_LINE.match(line):
            indent, marker, info = len(fence[1]), fence[2], fence[3].strip()
            if not self.block:
                return self._end_table() + self._open_block(indent, marker, info)
            if marker.startswith(self.block.marker) and not info and indent < self.block.indent + 4:
                self.block = None
                return self._fence()
        if not self.block and line.lstrip().startswith("|"):
            return self._row(line)
        return self._ordinary(line)

    def _ordinary(self, line: str) -> str:
        if self.block:
            indent = len(line) - len(line.lstrip(" \t"))
            return self._text(line[min(indent, self.block.indent) :])
        return self._end_table() + self._text(_DEEP_HEADING.sub("###", line))

    def _open_block(self, indent: int, marker: str, info: str) -> str:
        language = _language(info)
        self.block = Block(marker, indent, language)
        rest = info.removeprefix(language).strip()
        return self._fence(language) + (self._text(f"{rest}\n") if rest else "")

    def _row(self, line: str) -> str:
        if self.columns:
            return self._text(tables.draw_row(line, self.columns))
        written = self._end_table() if len(self.rows) == 1 and not tables.is_rule(line) else ""
        self.rows.append(line)
        if sum(map(len, self.rows)) > _LONGEST_HELD_TABLE:
            written += self._write_rows()  # later rows keep these columns
        return written

    def _write_rows(self) -> str:
        rows, self.rows = self.rows, []
        if len(rows) < 2:
            return self._text("".join(rows))
        self.columns = tables.measure(rows)
        return self._fence() + self._text(tables.draw(rows, self.columns))

    def _end_table(self) -> str:
        written = self._write_rows() if self.rows else ""
        if self.columns:
            self.columns = []
            written += self._fence()
        return written

    def _fence(self, language: str = "") -> str:
        line = f"{FENCE}{language}\n"
        self.tail = line[-2:]
        return line

    def _text(self, text: str) -> str:
        written = defuse(self.tail + text)
        text, self.tail = written[len(self.tail) :], written[-2:]
        return text


def _language(info: str) -> str:
    word = info.partition(" ")[0]
    return word if _LANGUAGE.fullmatch(word) else ""
