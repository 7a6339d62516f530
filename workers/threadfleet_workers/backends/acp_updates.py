"""Raw ACP JSON as events. Every backend goes through here, so that all give the same events."""

import mimetypes
import re
from base64 import b64decode, b64encode
from dataclasses import replace
from pathlib import Path
from typing import Literal

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import (
    Done,
    File,
    Payload,
    PermissionRequest,
    PlanStep,
    Status,
    TextDelta,
    ToolCall,
    Usage,
)
from threadfleet_core.markdown import code
from threadfleet_workers.backends.acp_json import (
    LONGEST_LINE,
    Json,
    amount,
    count,
    line,
    mapping,
    mappings,
    member,
    relative,
    string,
)
from threadfleet_workers.backends.acp_tools import Tool

_MOST_TOOLS = 256
_MOST_STEPS = 200
_LONGEST_STEP = 200
_LONGEST_ID = 200
_LOGIN_TROUBLE = re.compile(
    r"\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|/login|not logged in|(log|sign) in again",
    re.IGNORECASE,
)


def failure_cause(said: str, otherwise: Cause) -> Cause:
    """Most agents report a missing login in words alone."""
    return Cause.LOGIN_MISSING if _LOGIN_TROUBLE.search(said) else otherwise


class Translator:
    """One agent process's updates, in order. Nothing that an agent sends makes `update` raise."""

    def __init__(self, cwd: Path, earlier_cost: float = 0) -> None:
        self._cwd = cwd
        self._tools: dict[str, Tool] = {}  # kept across turns: a tool can outlive its own
        self._files = 0
        self._total_cost = earlier_cost
        self.begin_turn()

    def begin_turn(self) -> None:
        self._message_id: str | None = None
        self._usage = Usage()
        self._cost_before = self._total_cost
        self._failure: str | None = None  # what Codex has said since it signalled an error

    def update(self, raw_update: Json) -> list[Payload]:
        """The events for the `update` of a session/update, if it tells anything new."""
        update = mapping(raw_update)
        match tag := line(update.get("sessionUpdate"), _LONGEST_ID):
            case "" | "user_message_chunk":
                return []
            case "agent_message_chunk":
                return self._chunk(update, "agent_message_chunk")
            case "agent_thought_chunk":
                return self._chunk(update, "agent_thought_chunk")
            case "tool_call" | "tool_call_update":
                return self._tool_call(update)
            case "plan":
                return [Status(tag=tag, plan=_plan(update))]
            case "usage_update":
                self._note_usage(update)
            case "session_info_update":
                if member(update, "_meta", "codex", "threadStatus", "type") == "systemError":
                    self._failure = self._failure or ""
        text = _describe(tag, update)
        return [] if text is None else [Status(tag=tag, text=line(text))]

    def permission(self, params: Json, request_id: str) -> PermissionRequest:
        """The event for the `params` of a session/request_permission."""
        call = mapping(member(params, "toolCall"))
        known = self._tools.get(line(call.get("toolCallId"), _LONGEST_ID))
        tool = replace(known) if known else Tool(self._cwd)
        tool.merge(call | {"status": "pending"})
        return tool.request(mapping(params), request_id)

    def end_turn(self, result: Json) -> Done:
        """The ending for the `result` of a session/prompt."""
        stop_reason = line(member(result, "stopReason"), _LONGEST_ID) or "end_turn"
        failure, self._failure = self._failure, None
        if failure is not None and stop_reason != "cancelled":
            cause = failure_cause(failure, Cause.AGENT_ERROR)
            raise AgentFailure(cause, failure.strip() or "Codex reported systemError")
        tokens = count(member(result, "usage", "totalTokens"))
        usage = self._usage.model_copy(update={"tokens": tokens or None})
        return Done(stop_reason=stop_reason, usage=None if usage == Usage() else usage)

    def _chunk(
        self, update: Json, tag: Literal["agent_message_chunk", "agent_thought_chunk"]
    ) -> list[Payload]:
        content = mapping(update.get("content"))
        if file := self._file(content):
            return [file] if tag == "agent_message_chunk" else []
        text = self._text(content)
        if not text:
            return []
        message_id = line(update.get("messageId"), _LONGEST_ID)
        if self._failure is not None and not message_id:
            # The provider's raw error, which may quote a key: it is for the log alone.
            self._failure = (self._failure + text[:LONGEST_LINE])[:LONGEST_LINE]
            return []
        starts_message = self._message_id not in (None, message_id)
        self._message_id = message_id
        return [TextDelta(text=text, tag=tag, starts_message=starts_message)]

    def _text(self, content: Json) -> str:
        if content.get("type") != "resource_link":
            return string(content.get("text")) or string(member(content, "resource", "text"))
        uri = line(content.get("uri"))
        if re.fullmatch(r"https?://[^\s<>]+", uri):
            return f"<{uri}>"
        return code(relative(uri.removeprefix("file://"), self._cwd)) if uri else ""

    def _file(self, content: Json) -> File | None:
        source = mapping(content.get("resource")) or content
        try:
            data = b64decode(string(source.get("data") or source.get("blob")))
        except ValueError:
            return None
        if not data:
            return None
        self._files += 1
        mime_type = line(source.get("mimeType"), _LONGEST_ID)
        stem = content["type"] if content.get("type") in ("image", "audio") else "file"
        # Python 3.11 does not know WebP, and Discord previews an image by its extension.
        suffix = ".webp" if mime_type == "image/webp" else mimetypes.guess_extension(mime_type)
        return File(name=f"{stem}-{self._files}{suffix or '.bin'}", base64=b64encode(data).decode())

    def _tool_call(self, update: Json) -> list[Payload]:
        call_id = line(update.get("toolCallId"), _LONGEST_ID)
        known = self._tools.pop(call_id, None)
        if known and known.is_over and update["sessionUpdate"] == "tool_call":
            known = None  # the agent reuses ids
        tool = self._tools[call_id] = known or Tool(self._cwd)
        if len(self._tools) > _MOST_TOOLS:
            del self._tools[next(iter(self._tools))]
        before = (tool.title, tool.kind, tool.status)
        tool.merge(update)
        title = tool.title
        if known and before == (title, tool.kind, tool.status):
            return []
        tag: Literal["tool_call", "tool_call_update"] = "tool_call_update" if known else "tool_call"
        return [ToolCall(id=call_id, title=title, kind=tool.kind, status=tool.status, tag=tag)]

    def _note_usage(self, update: Json) -> None:
        cost, currency = self._usage.cost, self._usage.currency
        if (total := amount(member(update, "cost", "amount"))) is not None:
            # ACP gives the session's running total. It falls when the agent starts counting anew.
            if total < self._total_cost:
                self._cost_before = 0
            self._total_cost = total
            cost = round(total - self._cost_before, 8)
            currency = line(member(update, "cost", "currency"), 12) or currency
        self._usage = Usage(
            context_used=count(update.get("used")),
            context_size=count(update.get("size")),
            cost=cost,
            currency=currency,
        )


def _plan(update: Json) -> tuple[PlanStep, ...]:
    return tuple(
        PlanStep(text=text, status=line(entry.get("status"), 40) or "pending")
        for entry in mappings(update.get("entries"))[:_MOST_STEPS]
        if (text := line(entry.get("content"), _LONGEST_STEP))
    )


def _describe(tag: str, update: Json) -> str | None:
    """A status line's text, or None for an update that holds nothing for people."""
    match tag:
        case "usage_update":
            used, size = count(update.get("used")), count(update.get("size"))
            return f"Context: {used:,} of {size:,} tokens" if used is not None and size else None
        case "session_info_update":
            title = line(update.get("title"))
            return f"Title: {title}" if title else None
        case "current_mode_update":
            return f"Mode: {line(update.get('currentModeId'))}"
        case "available_commands_update":
            return f"Commands available: {len(mappings(update.get('availableCommands')))}"
        case "config_option_update":
            return ", ".join(
                f"{line(option.get('name'))}: {value}"
                for option in mappings(update.get("configOptions"))
                if (value := line(option.get("currentValue")))
            )
    return ""
