"""An ACP agent that does what its prompt says, for better or worse. Usage: puppet.py JOURNAL

A prompt is steps with ";" between them, each a verb below with its arguments: "say a; sleep 2".
Anything else is answered with "heard: " and the text. Whatever happens is appended to JOURNAL.
If JOURNAL's folder has a file `fail-start`, `hang-start` or `fail-load`, the agent does that.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
import uuid
import zlib
from pathlib import Path

JOURNAL = Path(sys.argv[1] if __name__ == "__main__" else os.devnull)
SPEAKER = re.compile(r"^\[From .*\]\n", re.MULTILINE)
SAVED = Path.home() / ".puppet"
CHOICES = {
    "mode": ["careful", "plan", "reckless"],
    "model": [f"model-{number}" for number in range(60)],
    "style": ["plain", "ornate"],
}


def note(event, **fields):
    entry = {"event": event, "t": time.time(), "pid": os.getpid(), **fields}
    with JOURNAL.open("a") as file:
        file.write(json.dumps(entry) + "\n")


def mark_of(prompt):
    return f"{zlib.crc32(prompt.encode()):x}"


def is_told(switch):
    return JOURNAL.with_name(switch).exists()


class Puppet:
    def __init__(self):
        self.session = ""
        self.servers = []
        self.options = {key: values[0] for key, values in CHOICES.items()}
        self.cancelled = threading.Event()
        self.answers = {}
        self.writing = threading.Lock()
        self.in_turn = False
        self.history = []

    def send(self, **message):
        with self.writing:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def update(self, kind, /, **fields):
        params = {"sessionId": self.session, "update": {"sessionUpdate": kind, **fields}}
        self.send(method="session/update", params=params)

    def write(self, text, kind="agent_message_chunk"):
        self.update(kind, content={"type": "text", "text": text})

    def handle(self, message):
        method, params, number = message.get("method"), message.get("params"), message.get("id")
        if not method:
            self.answers.pop(number).put(message)
        elif method == "session/prompt":
            self.cancelled.clear()
            self.in_turn = True
            threading.Thread(target=self.turn, args=(number, params), daemon=True).start()
        elif method == "session/cancel":
            note("cancel", session=self.session)
            self.cancelled.set()
        elif handler := getattr(self, "on_" + method.strip("_").replace("/", "_"), None):
            try:
                self.send(id=number, result=handler(params))
            except LookupError as error:
                self.send(id=number, error={"code": -32002, "message": str(error)})
        elif number is not None:
            self.send(id=number, error={"code": -32601, "message": "Method not found"})

    def on_initialize(self, params):
        if is_told("fail-start"):
            sys.exit(3)
        if is_told("hang-start"):
            time.sleep(600)
        can = {"loadSession": True, "promptCapabilities": {"image": True}}
        can["mcpCapabilities"] = {"http": True}
        meta = {"steering": {"supported": True}}
        return {"protocolVersion": 1, "agentCapabilities": can, "authMethods": [], "_meta": meta}

    def on_session_new(self, params):
        self.session, self.servers = uuid.uuid4().hex, params["mcpServers"]
        self.history = []
        return {"sessionId": self.session, **self.offers()}

    def on_session_load(self, params):
        self.session, self.servers = params["sessionId"], params["mcpServers"]
        if is_told("fail-load") or not self.saved.exists():
            raise LookupError("no such session")
        self.history = [json.loads(line) for line in self.saved.read_text().splitlines()]
        for text in self.history:
            self.write(text, "user_message_chunk")
            self.write("(an earlier answer)")
        note("load", session=self.session)
        return self.offers()

    def on_session_set_config_option(self, params):
        if is_told("refuse-options") or params["value"] not in CHOICES[params["configId"]]:
            raise LookupError("no such value")
        self.options[params["configId"]] = params["value"]
        return self.offers()

    def on_session_steering(self, params):
        if not self.in_turn:
            return {"outcome": "promptRequired"}
        text = SPEAKER.sub("", params["prompt"][0]["text"])
        note("steer", session=self.session, text=text)
        self.write(f"steered: {text}\n")
        return {"outcome": "injected"}

    def offers(self):
        def option(key):
            values = [{"value": value, "name": value.title()} for value in CHOICES[key]]
            described = {"id": key, "name": key.title(), "type": "select", "options": values}
            return described | {"currentValue": self.options[key]}

        return {"configOptions": [option(key) for key in CHOICES]}

    @property
    def saved(self):
        return SAVED / f"{self.session}.jsonl"

    def turn(self, number, params):
        text = "\n".join(block.get("text", "") for block in params["prompt"])
        text = SPEAKER.sub("", text)
        self.earlier, self.history = self.history, [*self.history, text]
        self.mark = mark_of(text)
        known = {
            "remembers": list(map(mark_of, self.earlier[-100:])),
            "files": [it.name for it in Path().glob("*")][:100],
        }
        note(
            "prompt",
            session=self.session,
            text=text,
            **known,
            blocks=params["prompt"],
            **self.options,
        )
        SAVED.mkdir(exist_ok=True)
        with self.saved.open("a") as file:
            file.write(json.dumps(text) + "\n")
        try:
            self.perform(text)
            reply = {
                "result": {"stopReason": "cancelled" if self.cancelled.is_set() else "end_turn"}
            }
        except RuntimeError as error:
            reply = {"error": {"code": error.args[0], "message": error.args[1]}}
        self.in_turn = False
        note("end", session=self.session, text=text, cancelled=self.cancelled.is_set())
        self.send(id=number, **reply)

    def perform(self, text):
        # The last line, since a speaker's name or a quotation may come first.
        steps = [step.strip().partition(" ") for step in text.splitlines()[-1].split(";")]
        if not all(hasattr(self, f"do_{verb}") for verb, _, _ in steps):
            self.write(f"heard: {text}\n")
            return
        for verb, _, rest in steps:
            if not self.cancelled.is_set():
                getattr(self, f"do_{verb}")(rest)

    def do_say(self, text):
        self.write(f"{text}\n")

    def do_think(self, text):
        self.write(text, "agent_thought_chunk")

    def do_nothing(self, _):
        pass

    def do_sleep(self, seconds):
        self.cancelled.wait(float(seconds))

    def do_await(self, switch):
        """Until the test creates that file beside the journal."""
        while not (is_told(switch) or self.cancelled.wait(0.01)):
            pass

    def do_hang(self, _):
        time.sleep(600)

    def do_count(self, arguments):
        """`count NAME N SECONDS` streams NAME.1 to NAME.N over that time."""
        name, last, seconds = arguments.split()
        for number in range(1, int(last) + 1):
            if self.cancelled.wait(float(seconds) / int(last)):
                return
            self.write(f"{name}.{number}" + (" " if number % 10 else "\n"))

    def do_line(self, size):
        self.write("x" * int(size))

    def do_flood(self, _):
        while not self.cancelled.is_set():
            self.write("flood " * 20_000)

    def do_tool(self, title):
        self.update("tool_call", toolCallId=title, title=title, kind="execute", status="pending")
        self.update("tool_call_update", toolCallId=title, status="completed")

    def request(self, method, **params):
        number = self.last_request = uuid.uuid4().hex
        answer = self.answers[number] = queue.Queue()
        self.send(id=number, method=method, params={"sessionId": self.session, **params})
        return answer

    def permission(self, subject, **call):
        call |= {"toolCallId": uuid.uuid4().hex}
        options = [
            {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
            {"optionId": "no", "name": "No", "kind": "reject_once"},
            {"optionId": "always", "name": "Stop asking", "kind": "allow_always"},
        ]
        answer = self.request("session/request_permission", toolCall=call, options=options)
        outcome = answer.get()["result"]["outcome"]
        self.write(f"answer to {subject}: {outcome.get('optionId', outcome['outcome'])}\n")

    def do_ask(self, command, kind="execute"):
        self.permission(command, title="Run", kind=kind, rawInput={"command": command})

    def do_edit(self, path):
        self.permission(path, title="Edit", kind="edit", locations=[{"path": path}])

    def elicit(self, schema):
        schema = {"type": "object", **json.loads(schema)}
        return self.request(
            "elicitation/create", mode="form", message="Which?", requestedSchema=schema
        )

    def do_question(self, schema):
        result = self.elicit(schema).get()["result"]
        note("answer", result=result)
        self.write(f"question: {result['action']}\n")

    def do_retract(self, switch):
        """Ask a question, and take it back once that file exists."""
        self.elicit('{"properties": {}}')
        self.do_await(switch)
        self.send(method="$/cancel_request", params={"requestId": self.last_request})

    def do_peek(self, command):
        self.do_ask(command, kind="read")

    def do_offer(self, name):
        self.update(
            "available_commands_update", availableCommands=[{"name": name, "description": "Try"}]
        )

    def do_spend(self, amount):
        self.update(
            "usage_update", used=50, size=100, cost={"amount": float(amount), "currency": "USD"}
        )

    def do_keep(self, _):
        """Leaves a file that is named for this prompt."""
        Path(self.mark).touch()

    def do_recall(self, _):
        self.write(f"recalled: {' | '.join(self.earlier)}\n")

    def do_options(self, _):
        self.write(" ".join(f"{key}={value}" for key, value in self.options.items()) + "\n")

    def do_env(self, _):
        note("env", env=dict(os.environ), cwd=str(Path.cwd()), servers=self.servers)
        self.write("env noted\n")

    def do_sh(self, command):
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        self.write(f"exit {done.returncode}: {done.stdout}{done.stderr}\n")

    def do_children(self, _):
        """One in a session of its own, and one with no environment."""
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        for how in ({"start_new_session": True}, {"env": {}}):
            note("child", child=subprocess.Popen(["/bin/sleep", "600"], **quiet, **how).pid)

    def do_later(self, arguments):
        """`later SWITCH TEXT` says it after the turn, once that file exists."""
        switch, _, text = arguments.partition(" ")
        threading.Thread(target=lambda: (self.do_await(switch), self.do_say(text))).start()

    def do_fail(self, message):
        raise RuntimeError(-32603, message)

    def do_logout(self, _):
        raise RuntimeError(-32000, "Authentication required")

    def do_junk(self, _):
        """Lines that are not ACP, on both streams."""
        with self.writing:
            lines = b'junk-line\n\xff\xfe\nnull\n7\n[]\n{"cut":\n'
            sys.stdout.buffer.write(lines)
            sys.stdout.buffer.flush()
        print("noise " * 100_000, file=sys.stderr, flush=True)

    def do_surrogates(self, _):
        content = {"type": "text", "text": "half \ud83d of \\ud83d\n"}
        self.update("agent_message_chunk", content=content, _meta={"\udc00": 1})

    def do_dawdle(self, text):
        """Wait for a cancel, and answer all the same."""
        self.cancelled.wait()
        self.do_say(text)

    def do_aside(self, arguments):
        """`aside SWITCH STEP` does that step after the turn, once that file exists."""
        switch, _, step = arguments.partition(" ")
        threading.Thread(target=lambda: (self.do_await(switch), self.perform(step))).start()

    def do_share(self, _):
        """A child that keeps our output open after we have gone."""
        note("child", child=subprocess.Popen(["/bin/sleep", "600"]).pid)

    def do_sprawl(self, size):
        self.do_ask("x" * int(size))

    def do_mute(self, _):
        os.close(1)
        self.do_hang(_)

    def do_crash(self, _):
        os._exit(1)


if __name__ == "__main__":
    note("start")
    puppet = Puppet()
    for line in sys.stdin:
        puppet.handle(json.loads(line))
    os._exit(0)
