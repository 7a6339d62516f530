"""How much of one turn's output is kept. Whatever an agent does, memory and Redis stay bounded."""

import base64

from threadfleet_core.events import File, Notice, Payload, Status, TextDelta, ToolCall

OVERFLOW_CHARS = 2_000_000
FILE_BYTES = 8_000_000
PROGRESS_EVENTS = 5000
ENDLESS_CHARS = 50_000_000
ENDLESS_EVENTS = 500_000
LAST_WORDS = 8000


class Allowance:
    def __init__(self, max_output: int) -> None:
        self.has_substance = False
        """The agent has said or done something."""
        self.last_words = ""
        """The end of what it has said since its last tool call."""
        self._max_output = max_output
        self._chars = {"agent_message_chunk": 0, "agent_thought_chunk": 0}
        self._overflow: list[str] = []
        self._progress = self._file_bytes = 0
        self._spoke_last = False

    @property
    def is_endless(self) -> bool:
        return sum(self._chars.values()) > ENDLESS_CHARS or self._progress > ENDLESS_EVENTS

    def admit(self, event: Payload) -> Payload | None:
        """The event, or as much of it as fits."""
        if isinstance(event, TextDelta):
            return self._admit_text(event)
        if isinstance(event, ToolCall):
            self._spoke_last = False
        self.has_substance |= not isinstance(event, Status)
        if isinstance(event, ToolCall | Status):
            self._progress += 1
            return event if self._progress <= PROGRESS_EVENTS else None
        if isinstance(event, File):
            was_full = self._file_bytes > FILE_BYTES
            self._file_bytes += len(event.base64) * 3 // 4
            if self._file_bytes > FILE_BYTES:
                limit = f"A file was left out: one turn may post {FILE_BYTES // 10**6} MB."
                return None if was_full else Notice(text=limit)
        return event

    def overflow(self) -> list[Payload]:
        """The text that did not fit, as a file."""
        if not (text := "".join(self._overflow)).strip():
            return []
        caption = "The rest of the answer is in this file (`stream.max_output`)."
        if dropped := self._chars["agent_message_chunk"] - self._max_output - len(text):
            caption += f" A further {dropped:,} characters were not kept."
        encoded = base64.b64encode(text.encode()).decode()
        return [File(name="rest-of-answer.md", base64=encoded, caption=caption)]

    def _admit_text(self, event: TextDelta) -> TextDelta | None:
        room = self._max_output - self._chars[event.tag]
        self._chars[event.tag] += len(event.text)
        if event.tag == "agent_message_chunk":
            self.has_substance = self.has_substance or bool(event.text.strip())
            earlier = self.last_words if self._spoke_last else ""
            self.last_words, self._spoke_last = (earlier + event.text)[-LAST_WORDS:], True
            if rest := event.text[max(room, 0) : max(room + OVERFLOW_CHARS, 0)]:
                self._overflow.append(rest)
        if len(event.text) <= room:
            return event
        return event.model_copy(update={"text": event.text[:room]}) if room > 0 else None
