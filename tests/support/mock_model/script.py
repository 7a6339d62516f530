"""What the mock model answers, whichever API asks."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

DIRECTIVE = re.compile(r"DO_(SAY|EDIT|SH|SLOW|FAIL|RECALL|TOOL):([\w./-]*\w)(?::(?=\{))?")


class Message(NamedTuple):
    role: str
    """Either "user", "assistant", or "result" for a tool's."""
    text: str


@dataclass
class Request:
    messages: list[Message]
    tools: list[str]
    body: dict = field(repr=False)


@dataclass
class Say:
    text: str
    pause: float = 0

    async def words(self):
        for word in re.findall(r"\s*\S+", self.text):
            yield word
            await asyncio.sleep(self.pause)


@dataclass
class Call:
    tool: str
    arguments: dict


@dataclass
class Fail:
    message: str


def reply_to(request):
    if not request.tools:
        return Say("Side answer")  # Agents ask for titles and summaries without their tools.
    earlier, newest = _split_at_last_answer(request.messages)
    if directives := _directives(newest):
        return _start(directives[-1], _directives(earlier) + directives[:-1], request.tools)
    results = [message.text for message in newest if message.role == "result"]
    if results and (directives := _directives(earlier)):
        verb, argument = directives[-1].groups()
        return Say(results[-1] if verb == "TOOL" else f"Done with {argument}.")
    return Say("Hello from the mock.")


def _split_at_last_answer(messages):
    ends = [at + 1 for at, message in enumerate(messages) if message.role == "assistant"]
    end = max(ends, default=0)
    return messages[:end], messages[end:]


def _directives(messages):
    texts = [message.text for message in messages if message.role == "user"]
    return [match for text in texts for match in DIRECTIVE.finditer(text)]


def _start(directive, earlier, tools):
    verb, argument = directive.groups()
    match verb:
        case "SAY":
            return Say(f"Hello from the mock: {argument}.")
        case "SLOW":
            return Say(" ".join(f"w{number}" for number in range(600)), pause=0.1)
        case "FAIL":
            return Fail(f"The mock refuses: {argument}.")
        case "RECALL":
            return Say(f"Recalled {argument}: " + " ".join(each[2] for each in earlier))
        case "EDIT":
            return _first_offered(tools, _write_calls(f"{argument}.txt", "hello"))
        case "SH":
            return _first_offered(tools, _shell_calls(f"sleep {argument}"))
    arguments, _ = json.JSONDecoder().raw_decode(directive.string, directive.end())
    named = [Call(tool, arguments) for tool in tools if tool.endswith(argument)]
    return _first_offered(tools, named)


def _first_offered(tools, calls):
    offered = (call for call in calls if call.tool in tools)
    return next(offered, Fail(f"No tool fits. The agent offers: {', '.join(tools)}."))


def _write_calls(path, line):
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
    return [
        Call("Write", {"file_path": path, "content": f"{line}\n"}),
        Call("write", {"filePath": path, "content": f"{line}\n"}),
        Call("write_file", {"file_path": path, "content": f"{line}\n"}),
        Call("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}),
    ]


def _shell_calls(command):
    return [
        Call("Bash", {"command": command}),
        Call("bash", {"command": command, "description": "Run a command"}),
        Call("run_shell_command", {"command": command}),
        Call("exec_command", {"cmd": command, "yield_time_ms": 30_000}),
    ]
