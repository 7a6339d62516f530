"""The Procfile's real processes, on a real Redis, against the playground's Discord."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from threadfleet_playground.discord import FakeDiscord
from threadfleet_workers.processes import MARK

PUPPET = Path(__file__).with_name("puppet.py")
READY = {
    "gateway": "gateway_ready",
    "worker": "worker_joined",
    "projector": "projector_started",
    "web": "web_started",
}
PATIENCE = 30


def bare_environment():
    """Enough to find the tools, and none of the developer's own settings or keys."""
    kept = ("PATH", "HOME", "THREADFLEET_TOOLS", "XDG_CACHE_HOME")
    return {name: os.environ[name] for name in kept if name in os.environ}


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def toml(table, path=()):
    """Nested tables of strings, numbers and lists, which JSON spells as TOML does."""
    lines = ["[" + ".".join(map(json.dumps, path)) + "]"] if path else []
    plain = {key: value for key, value in table.items() if not isinstance(value, dict)}
    lines += [f"{json.dumps(key)} = {json.dumps(value)}" for key, value in plain.items()]
    lines += [toml(table[key], (*path, key)) for key in table if key not in plain]
    return "\n".join(lines) + "\n"


def json_lines(file, containing=""):
    whole = file.read_text().rpartition("\n")[0] if file.exists() else ""
    return [
        json.loads(line) for line in whole.splitlines() if containing in line and line[:1] == "{"
    ]


def puppet_settings(journal_file):
    """Makes the journal's folder, which a confined puppet may write to as another user."""
    journal_file.parent.mkdir(exist_ok=True)
    journal_file.parent.chmod(0o777)
    return {
        "command": [sys.executable, "-S", str(PUPPET), str(journal_file)],
        "writable": [str(journal_file.parent)],
    }


class Fleet:
    """Use as `async with`. Processes are named as on a PaaS: "gateway", "worker.2"."""

    def __init__(self, folder, *, redis_options=("--appendonly", "yes"), seed=0):
        self.folder = folder
        self.discord = FakeDiscord(seed=seed)
        self.redis = RedisServer(folder / "redis", *redis_options)
        self.home = folder / "home"
        self.journal_file = folder / "puppet" / "journal.jsonl"
        self.processes = {}
        self._has_looked = False
        self.shares_disk = True
        self.env = {}
        self.program = ["-m", "threadfleet"]
        puppet = puppet_settings(self.journal_file) | {"state": [".puppet"]}
        self.settings = {
            "default_agent": "puppet",
            "agents": {"puppet": puppet},
            "stream": {"coalesce": "50ms"},
            "discord": {"requests_per_second": 5000},
        }

    async def __aenter__(self):
        self.redis.start()
        await self.discord.start()
        return self

    async def __aexit__(self, failure, *_):
        for name in self.processes:
            self.send_signal(name, signal.SIGKILL)
            self.processes[name].wait()
        for process in self.agent_processes():
            with suppress(psutil.Error):
                process.kill()
        await self.discord.stop()
        self.redis.kill()
        for log in sorted(self.folder.glob("*.log")) if "PYTEST_VERSION" in os.environ else ():
            print(f"--- {log.name}", *log.read_text().splitlines()[-40:], sep="\n")

    # Processes

    def configure(self, **settings):
        """Takes effect in the processes that are started afterwards."""
        self.settings = merged(self.settings, settings)

    def environment(self):
        (self.folder / "threadfleet.toml").write_text(toml(self.settings))
        return bare_environment() | {
            "REDIS_URL": self.redis.url,
            "DISCORD_TOKEN": self.discord.token,
            "DISCORD_API_URL": self.discord.api_url,
            "DISCORD_GATEWAY_URL": self.discord.gateway_url,
            "THREADFLEET_HOME": str(self.home),
            **self.env,
        }

    def home_of(self, name):
        return self.home if self.shares_disk else self.home / name

    def launch(self, name, **env):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, *self.program, name.partition(".")[0]],
                env=self.environment() | {"THREADFLEET_HOME": str(self.home_of(name))} | env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def start(self, *names, **settings):
        """Start these processes, or one of each, and wait until they are ready."""
        self.configure(**settings)
        names = names or ("gateway", "worker", "projector")
        before = {name: self._times_ready(name) for name in names}
        for name in names:
            self.launch(name)

        def are_ready():
            for name in names:
                assert self.processes[name].poll() is None, self.output(name)
            return all(self._times_ready(name) > before[name] for name in names)

        await until(are_ready, PATIENCE)
        if any(name.startswith("gateway") for name in names):
            await self.discord.until(lambda: self.discord.commands, PATIENCE)
            # Only from its first look at Discord on does a new fleet answer for missed messages.
            await until(
                lambda: self._has_looked or self.redis.client.keys("tf:watermark:*"), PATIENCE
            )
            self._has_looked = True
        return self

    def send_signal(self, name, number):
        self.processes[name].send_signal(number)

    async def stop(self, name, number=signal.SIGTERM):
        """Returns its exit status."""
        self.send_signal(name, number)
        return await self.exited(name)

    async def kill(self, name):
        await self.stop(name, signal.SIGKILL)

    async def exited(self, name):
        return await asyncio.to_thread(self.processes[name].wait, PATIENCE)

    async def cli(self, *arguments, **env):
        return await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "threadfleet", *arguments],
            env=self.environment() | env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    def logged(self, event, name="*"):
        files = sorted(self.folder.glob(f"{name}.log"))
        return [line for file in files for line in json_lines(file, f'"event":"{event}"')]

    def _times_ready(self, name):
        log, event = self.folder / f"{name}.log", READY[name.partition(".")[0]]
        return log.read_bytes().count(f'"event":"{event}"'.encode()) if log.exists() else 0

    # Agents

    def journal(self, event):
        return [entry for entry in json_lines(self.journal_file) if entry["event"] == event]

    def prompts(self):
        return [entry["text"] for entry in self.journal("prompt")]

    def switch(self, name, on=True):
        """Set one of the files that the puppet looks at."""
        file = self.journal_file.with_name(name)
        file.touch() if on else file.unlink()

    def agent_processes(self):
        def is_ours(process):
            env = process.info["environ"] or {}
            return MARK in env and env.get("HOME", "").startswith(str(self.folder))

        return list(filter(is_ours, psutil.process_iter(["environ"])))

    # People

    async def command(self, channel, line, /, **options):
        """Returns the bot's answer."""
        interaction = self.discord.run_command(channel, line, **options)
        return await self.discord.until(lambda: self.discord.answer_to(interaction), PATIENCE)

    async def spawn(self, **options):
        """Returns the new thread's id, once the bot has spoken in it."""
        discord = self.discord
        before = {thread["id"] for thread in discord.threads()}
        answer = await self.command(discord.channel_id, "acp spawn", **options)
        assert "new thread" in answer, answer

        def announced():
            new = {thread["id"] for thread in discord.threads()} - before
            return next(filter(discord.bot_texts, new), None)

        return await discord.until(announced, PATIENCE)

    def text(self, channel):
        return "\n".join(
            self.discord.bot_texts(channel) if channel in self.discord.channels else ()
        )

    async def sees(self, channel, needle, times=1, timeout=PATIENCE):
        await self.discord.until(lambda: self.text(channel).count(needle) >= times, timeout)

    async def turn(self, channel, prompt, ending="✓ Done", **who):
        """Say something and wait for one more such ending. Returns what the bot added."""
        before = len(self.discord.bot_texts(channel))
        endings = self.text(channel).count(ending)
        self.discord.say(channel, prompt, **who)
        await self.sees(channel, ending, endings + 1)
        return "\n".join(self.discord.bot_texts(channel)[before:])

    async def button(self, channel, label):
        """Wait for a button. Returns its message's id and its own."""
        discord = self.discord

        def find():
            offered = (
                (it["id"], discord.buttons(it["id"])) for it in discord.visible(channel)[::-1]
            )
            return next(((at, labels[label]) for at, labels in offered if label in labels), None)

        return await discord.until(find, PATIENCE)

    async def press(self, channel, label, **who):
        return self.discord.click(*await self.button(channel, label), **who)

    # The store

    def session_of(self, channel, account="main"):
        return self.redis.client.hget(f"tf:binding:discord:{account}:{channel}", "session")

    def record(self, session):
        return self.redis.client.hgetall(f"tf:session:{session}")

    def is_saved(self, channel):
        """Whether its latest turn has reached a snapshot."""
        return not self.redis.client.hexists(
            f"tf:session:{self.session_of(channel)}:snapshot", "uncovered"
        )

    def holder_of(self, channel):
        """The name of the worker that has this conversation's session."""
        client = self.redis.client
        worker = client.hget(f"tf:session:{self.session_of(channel)}:lease", "worker")
        pid = client.hget(f"tf:worker:{worker}", "pid")
        return next((name for name, it in self.processes.items() if str(it.pid) == pid), None)
