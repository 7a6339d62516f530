"""The messages that carry one run's output, or one burst of output between runs."""

from dataclasses import dataclass, field
from zlib import crc32

from threadfleet_core.events import Status, TextDelta, ToolCall
from threadfleet_core.settings.stream import StreamSettings
from threadfleet_projector.rendering.formatter import Formatter
from threadfleet_projector.rendering.pages import Page
from threadfleet_projector.rendering.posts import Body, Outbox, Post, add_post
from threadfleet_projector.rendering.progress import Tools, checklist, status_line

_SEPARATORS = {"paragraph": "\n\n", "newline": "\n", "space": " ", "none": ""}
_BLOCK_STARTS = ("```", "|", "#")  # these mean nothing in the middle of a line
_SLICE = 4000  # of a huge delta at a time, so that cutting it up stays linear


@dataclass(slots=True)
class Answer:
    """What an event does here depends on earlier events alone, never on when `show` was called.

    Messages cannot be deleted, so one that `show` could have posted must end up with content.
    """

    name: str  # starts the key of each of its messages
    to: str
    number: int = 0  # of the open message
    page: Page = field(default_factory=Page)
    formatter: Formatter = field(default_factory=Formatter)
    tools: Tools = field(default_factory=Tools)
    plan_key: str = ""
    plan: str = ""
    last_status: str = ""
    thinking: bool = False
    ending: str = "\n\n"  # of the agent's text so far
    paused: bool = False  # something other than text has happened since the last text
    buried: bool = False  # another message stands below the open one
    held: list[Post] = field(default_factory=list)  # full messages, under final_only
    shown: int = 0  # a checksum of the open message as it was last posted
    shown_words: bool = False


@dataclass(slots=True)
class Writer:
    """Applies events to an Answer, and posts what they change."""

    answer: Answer
    settings: StreamSettings
    outbox: Outbox

    def text(self, delta: TextDelta) -> None:
        answer = self.answer
        if delta.starts_message and answer.formatter.block:
            self._write(answer.formatter.finish())  # the last message broke off in its code
            answer.ending = "\n\n"
        if not self.settings.shows(delta.tag):
            answer.paused = True
            return
        answer.paused |= delta.starts_message
        if not delta.text:
            return
        if answer.paused and answer.buried:
            self._leave_message()
        thinking = delta.tag == "agent_thought_chunk"
        text = delta.text
        if thinking != answer.thinking:
            self._write(answer.formatter.finish())
        elif answer.paused:
            text = self._separator(text) + text
        answer.thinking, answer.paused = thinking, False
        answer.ending = (answer.ending + text[-2:])[-2:]
        convert = answer.formatter.quote if thinking else answer.formatter.feed
        for start in range(0, len(text), _SLICE):
            self._write(convert(text[start : start + _SLICE]))

    def tool(self, call: ToolCall) -> None:
        answer = self.answer
        # An update can come from a background tool, in the middle of a sentence.
        is_new = call.tag == "tool_call"
        answer.paused |= is_new
        if not self.settings.shows(call.tag):
            return
        answer.tools.note(call, self._line_limit)
        if is_new and self._is_live and not self._fits(self._words(), answer.tools.line):
            self._write(answer.formatter.settle())
            if not self._fits(self._words(), answer.tools.line):
                self._seal(answer.page.turn())

    def status(self, status: Status) -> None:
        answer, line = self.answer, status_line(status, self._line_limit)
        is_repeat = self.settings.suppress_repeats and line == answer.last_status
        if self.settings.shows(status.tag) and not is_repeat:
            answer.last_status = line
            self._write(answer.formatter.aside(line))

    def plan(self, status: Status, key: str) -> None:
        """Update the checklist. `key` names its message, if it has none yet."""
        answer = self.answer
        answer.paused = True
        if not (status.plan and self.settings.shows(status.tag)):
            return
        content = checklist(status.plan, self.settings.chunk_size)
        if content == answer.plan:
            return
        if not answer.plan:
            answer.plan_key = key
            self.make_way()
        answer.plan = content
        if self._is_live:
            self._post_plan(final=False)

    def show(self) -> None:
        """Post the open message, if it has changed."""
        answer = self.answer
        if not self._is_live:
            return
        self._release()
        words = self._words()
        content = self._with_tools(words)
        checksum = crc32(content.encode())
        if content and checksum != answer.shown:
            is_first_text = bool(words) and not answer.shown_words
            add_post(self.outbox, self._post(content, lazy=not is_first_text))
            answer.shown, answer.shown_words = checksum, bool(words)

    def make_way(self) -> None:
        """Another message is about to be posted. Text moves below it at its next pause."""
        if self._is_live:
            self.show()
            self.answer.buried = bool(self.answer.shown)

    def interrupt(self) -> None:
        """The agent has a request or a file for people, who must first see what led to it."""
        self.answer.paused = True
        if self._is_live:
            self._write(self.answer.formatter.settle())
        else:
            self._close_plan()
            self._leave_message()
            self._release()

    def move(self, to: str) -> None:
        """Carry on in another conversation."""
        if self._is_live:
            if self.answer.formatter.unsettled():
                self._write(self.answer.formatter.settle())
            self._close_plan()
            self._seal_with_tools()
        self.answer.to = to

    def finish(self, footer: str = "") -> bool:
        """Close every message. False if `footer` found no place on the last one."""
        answer = self.answer
        self._close_plan()
        self._write(answer.formatter.finish())
        content = self._with_tools(self._words())
        has_room = bool(content) and not answer.buried and self._fits(content, footer)
        self._seal(_stack(content, footer) if has_room else content)
        self._release()
        return has_room

    @property
    def _is_live(self) -> bool:
        return self.settings.delivery == "live"

    @property
    def _line_limit(self) -> int:
        return min(self.settings.max_status, self.settings.chunk_size)

    def _separator(self, text: str) -> str:
        """As much of the separator as the agent did not write itself."""
        separator, ending = _SEPARATORS[self.settings.separator], self.answer.ending
        if self.answer.formatter.line or text.startswith(_BLOCK_STARTS):
            separator = separator if "\n" in separator else "\n"
        if separator == " ":
            return "" if ending[-1].isspace() or text[0].isspace() else separator
        breaks = len(ending) - len(ending.rstrip("\n")) + len(text) - len(text.lstrip("\n"))
        return separator[breaks:]

    def _words(self) -> str:
        return self.answer.page.view(self.answer.formatter.unsettled(), self.settings.chunk_size)

    def _fits(self, content: str, line: str) -> bool:
        return len(_stack(content, line)) <= self.settings.chunk_size

    def _with_tools(self, words: str) -> str:
        line = self.answer.tools.line
        return _stack(words, line) if self._fits(words, line) else words

    def _write(self, text: str) -> None:
        for content in self.answer.page.write(text, self.settings.chunk_size):
            self._seal(content)

    def _leave_message(self) -> None:
        self._write(self.answer.formatter.settle())
        self._seal_with_tools()

    def _seal_with_tools(self) -> None:
        self._seal(self._with_tools(self.answer.page.turn()))
        self.answer.tools = Tools()

    def _seal(self, content: str) -> None:
        answer = self.answer
        if not content:
            return
        answer.held.append(self._post(content, final=True))
        answer.number += 1
        answer.shown, answer.shown_words, answer.buried = 0, False, False
        # A full message is rarely under half full, so an answer within max_output is held whole.
        most_held = 2 * self.settings.max_output // self.settings.chunk_size + 1
        if self._is_live or len(answer.held) > most_held:
            self._release()

    def _release(self) -> None:
        for post in self.answer.held:
            add_post(self.outbox, post.model_copy(update={"to": self.answer.to}))
        self.answer.held.clear()

    def _post(
        self, content: str, *, final: bool = False, lazy: bool = False, key: str = ""
    ) -> Post:
        return Post(
            key=key or f"{self.answer.name}.{self.answer.number}",
            to=self.answer.to,
            body=Body(content=content),
            final=final,
            lazy=lazy,
            from_agent=True,
        )

    def _post_plan(self, *, final: bool) -> None:
        answer = self.answer
        add_post(
            self.outbox, self._post(answer.plan, final=final, lazy=not final, key=answer.plan_key)
        )

    def _close_plan(self) -> None:
        if self.answer.plan:
            self._post_plan(final=True)
            self.answer.plan_key = self.answer.plan = ""


def _stack(content: str, line: str) -> str:
    return f"{content}\n{line}" if content and line else content or line
