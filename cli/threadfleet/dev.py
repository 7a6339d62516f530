"""`threadfleet dev`: the whole fleet on this machine."""

import os
import secrets
import shlex
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import threadfleet_playground
from threadfleet import local_redis
from threadfleet.install import ensure_redis, install
from threadfleet.supervisor import LOOPBACK, Supervisor
from threadfleet_core.errors import SetupError
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import environment, load_settings
from threadfleet_playground import TOKEN

# The Procfile's processes, in stages. They stop in reverse, so the projector is still there to
# deliver what the workers say last.
STAGES = (
    {"projector": "projector"},
    {"gateway": "gateway", "worker.1": "worker", "worker.2": "worker", "web": "web"},
)
TOKEN_FILE = "dashboard-token"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_MARGIN = 15
"""Seconds that a process gets to stop, beyond `recovery.grace`."""

# -P keeps files in the current folder, which for an agent is its workspace, from being imported.
RUN_MODULE = (sys.executable, "-P", "-m")
DEMO_AGENT = {
    "THREADFLEET_AGENTS__DEMO__COMMAND": shlex.join(
        [*RUN_MODULE, "threadfleet_playground.demo_agent"]
    ),
    "THREADFLEET_AGENTS__DEMO__READABLE": str(Path(threadfleet_playground.__file__).parents[1]),
    "THREADFLEET_AGENTS__DEMO__STATE": ".demo-agent",
    "THREADFLEET_AGENTS__DEMO__TITLE": "Demo agent (scripted)",
    "THREADFLEET_DEFAULT_AGENT": "demo",
}


def dev() -> int:
    """Runs until it is told to stop. A process that ends by itself is a `SetupError`."""
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt):
        _run(load_settings())
    return 0


def ready_agents(settings: Settings, variables: dict[str, str]) -> list[str]:
    """The presets that have a key, then the operator's own agents."""
    presets = [name for name in PRESETS if not settings.agents[name].lacks_login(variables)]
    own = [name for name in settings.agents if name not in PRESETS]
    allowed = settings.allowed_agents or settings.agents
    return [name for name in presets + own if name in allowed]


def agent_variables(settings: Settings, ready: list[str]) -> dict[str, str]:
    """What makes a bare `/acp spawn` start an agent that works."""
    if not ready:
        return {} if settings.allowed_agents else DEMO_AGENT
    is_chosen = "default_agent" in settings.model_fields_set
    return {"THREADFLEET_DEFAULT_AGENT": settings.default_agent if is_chosen else ready[0]}


def sandbox_variables(settings: Settings, platform: str) -> dict[str, str]:
    """Where there is no Landlock to be had, say so and carry on, unless the operator insists."""
    if platform == "linux" or "sandbox" in settings.model_fields_set:
        return {}
    print("Agents run unconfined, with all of your rights: confinement needs Linux.", flush=True)
    return {"THREADFLEET_SANDBOX": "off"}


def _run(settings: Settings) -> None:
    uses_playground = not settings.tokens
    _require_free(settings.port)
    ready = ready_agents(settings, environment())
    install([name for name in ready if name in PRESETS])
    env = os.environ | agent_variables(settings, ready) | {"PYTHONUNBUFFERED": "1"}
    env |= sandbox_variables(settings, sys.platform)

    # The supervisor is left first: Redis must be gone before its folder is given up.
    with (
        ExitStack() as folders,
        Supervisor(patience=settings.recovery.grace + STOP_MARGIN) as fleet,
    ):
        if "redis_url" not in settings.model_fields_set:
            if uses_playground:  # It forgets its threads when it stops, so Redis must too.
                folder = Path(folders.enter_context(TemporaryDirectory(prefix="threadfleet-")))
            else:
                folder = folders.enter_context(local_redis.claim(settings.home / "dev-redis"))
            env["THREADFLEET_REDIS_URL"] = local_redis.start_redis(fleet, ensure_redis(), folder)
        if uses_playground:
            env |= _start_playground(fleet, settings.port)
        web_port = local_redis.free_port() if uses_playground else settings.port
        env |= _dashboard_variables(settings, web_port)
        script = folders.enter_context(_exported(env, settings.home / f"dev-{settings.port}.sh"))
        for stage in STAGES:
            fleet.start({name: [*RUN_MODULE, "threadfleet", it] for name, it in stage.items()}, env)
        agent = env.get("THREADFLEET_DEFAULT_AGENT", settings.default_agent)
        _greet(settings, agent, ready, web_port, script)
        try:
            fleet.watch()
        finally:
            _ignore_signals()


def _start_playground(fleet: Supervisor, port: int) -> dict[str, str]:
    command = [*RUN_MODULE, "threadfleet_playground", "--port", str(port)]
    fleet.start({"playground": command}, os.environ)
    fleet.wait_for_port("playground", port)
    return {
        "THREADFLEET_DISCORD_TOKEN": TOKEN,
        "THREADFLEET_DISCORD_API_URL": f"http://{LOOPBACK}:{port}/api/v10",
        "THREADFLEET_DISCORD_GATEWAY_URL": f"ws://{LOOPBACK}:{port}",
    }


def _dashboard_variables(settings: Settings, port: int) -> dict[str, str]:
    """Agents can reach loopback too, so there is always a token, in a folder hidden from them."""
    variables = {"THREADFLEET_PORT": str(port), "THREADFLEET_WEB__HOST": LOOPBACK}
    if settings.web.token:
        return variables
    file = settings.home / TOKEN_FILE
    with _private(file):
        token = file.read_text().strip() or secrets.token_hex(16)  # A browser remembers it.
        file.write_text(f"{token}\n")
    return variables | {"THREADFLEET_WEB__TOKEN": token}


@contextmanager
def _exported(env: dict[str, str], file: Path) -> Iterator[Path]:
    """A script that points another shell at this fleet, for as long as it runs."""
    ours = {name: env[name] for name in env if env[name] != os.environ.get(name)}
    with _private(file):
        file.write_text("".join(f"export {name}={shlex.quote(ours[name])}\n" for name in ours))
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


@contextmanager
def _private(file: Path) -> Iterator[None]:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot write {file}: {error.strerror}. Set THREADFLEET_HOME to another folder."
        ) from error


def _require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise SetupError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Free it, or set PORT to another."
        ) from error


def _greet(settings: Settings, agent: str, ready: list[str], web_port: int, script: Path) -> None:
    place = "Discord" if settings.tokens else f"http://{LOOPBACK}:{settings.port}/chat"
    lines = [f"Open {place} and type /acp spawn", f"Default agent: {agent}"]
    if not ready:
        lines.append("For a real agent, put a key such as ANTHROPIC_API_KEY in .env.")
    password = "web.token" if settings.web.token else f"in {settings.home / TOKEN_FILE}"
    lines.append(f"Dashboard: http://{LOOPBACK}:{web_port} (the password is {password})")
    lines.append(f"For `threadfleet doctor` in another shell: . {shlex.quote(str(script))}")
    lines.append("Ctrl-C stops everything.")
    print("\n" + "".join(f"    {line}\n" for line in lines), flush=True)


def _interrupt(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """A second Ctrl-C would cut the stopping short and leave processes behind."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
