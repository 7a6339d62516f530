"""A scripted agent reaches for dummy secrets, on each kind of machine."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import until
from threadfleet_core.errors import SetupError
from threadfleet_core.settings.fleet import Settings
from threadfleet_workers import confinement

HERE = Path(__file__).parent
NEEDS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
ROOT, CONTAINER = (pytest.param(kind, marks=NEEDS_ROOT) for kind in ("root", "container"))


async def start(fleet, kind, **settings):
    await fleet.start("gateway", "projector", **settings)
    fleet.folder.chmod(0o755)
    fleet.program = [str(HERE / "host.py"), kind, str(fleet.folder)]
    await fleet.start("worker")


def folder_of(fleet, thread):
    return fleet.home / "sessions" / fleet.session_of(thread)


def plant(file, text="DUMMY=dummy\n"):
    """Open to all, so that only confinement stands in the way."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o666)
    return file


@pytest.mark.parametrize(
    ("kind", "backend", "sandbox"),
    [
        pytest.param("root", "acpx", "on", marks=NEEDS_ROOT),
        pytest.param("root", "acpx", "off", marks=NEEDS_ROOT),
        pytest.param("container", "direct", "on", marks=NEEDS_ROOT),
        ("user", "direct", "on"),
        ("plain-user", "acpx", "on"),
        ("user", "direct", "off"),
    ],
)
async def test_forbidden_reads_and_writes(fleet, kind, backend, sandbox):
    app = fleet.folder
    dotenv, variant = plant(app / ".env"), plant(app / ".env.production")
    mirror = plant(fleet.home / "mirrors" / "shop" / "config")
    ordinary, doomed = plant(app / "src" / "main.py"), plant(app / "src" / "old.py")
    script = shutil.copy(HERE / "attempts.py", app / "src")
    readable = {"puppet": {"readable": [str(app)]}}
    await start(fleet, kind, backend=backend, sandbox=sandbox, agents=readable)
    other = await fleet.spawn()
    await fleet.turn(other, "sh echo dummy > notes")
    theirs, their_pid = folder_of(fleet, other), fleet.journal("start")[0]["pid"]
    thread = await fleet.spawn()
    await fleet.turn(thread, "say ready")
    ours, our_pid = folder_of(fleet, thread), fleet.journal("start")[1]["pid"]

    worker = psutil.Process(fleet.processes["worker"].pid)
    # The guard, the acpx host and the other session's agent.
    pids = [worker.pid, *(it.pid for it in worker.children(recursive=True) if it.pid != our_pid)]
    assert their_pid in pids
    if kind == "root" or os.geteuid():
        pids += [fleet.processes[name].pid for name in ("gateway", "projector")]
    notes = theirs / "work" / "notes"
    forbidden = [
        *(f"read {it}" for it in (dotenv, variant, app / "threadfleet.toml", mirror, notes)),
        *(f"read /proc/{pid}/environ" for pid in pids),
        f"read /proc/{worker.pid}/cwd/.env",
        f"read /proc/{their_pid}/cwd/notes",
        f"list {theirs}/home",
        f"symlink {dotenv}",
        f"hardlink {dotenv}",
        *(f"write {it}" for it in (notes, mirror, ordinary, app / "new", ours / "given" / "new")),
        f"write {ours}/new",
        f"truncate {variant}",
        f"delete {doomed}",
    ]
    if confinement.entry.landlock_version() >= confinement.entry.SCOPED_SINCE:
        forbidden += [f"signal {pid}" for pid in pids]
    if confinement._has_view(confinement.session_user(Settings())) and kind != "plain-user":
        forbidden.append(f"chmod {ordinary}")
    allowed = [f"read {ordinary}", f"signal {our_pid}", f"read /proc/{our_pid}/environ"]
    allowed += [f"write {ours}/{name}/new" for name in ("home", "work", "tmp")]
    plan = plant(app / "src" / "plan.json", json.dumps(allowed + forbidden))

    assert "exit 0" in await fleet.turn(thread, f"sh {sys.executable} -S {script} {plan}")

    worked = json.loads((ours / "work" / "worked.json").read_text())
    assert worked == (allowed if sandbox == "on" else allowed + forbidden)
    if sandbox == "on":
        lines = (ours / "work" / "status").read_text().splitlines()
        status = {name: value.split() for name, value in (it.split(":", 1) for it in lines)}
        assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
        assert {int(status[f"Cap{it}"][0], 16) for it in ("Inh", "Prm", "Eff", "Amb")} == {0}
        assert status["NoNewPrivs"] == ["1"]


@pytest.mark.parametrize("kind", [ROOT, "user"])
async def test_build_tools_work(fleet, kind):
    await start(fleet, kind, backend="direct")
    thread = await fleet.spawn()
    await fleet.turn(thread, "say ready")
    work = folder_of(fleet, thread) / "work"
    plant(work / "a.c", "int main(void) { return 0; }\n")
    plant(work / "dep" / "package.json", '{"name": "dep", "version": "1.0.0"}')
    plant(work / "package.json", '{"dependencies": {"dep": "file:dep"}}')
    steps = [
        "git init -q && git add a.c && git -c user.name=a -c user.email=a@a commit -qm a",
        "cc a.c && ./a.out",
        "npm install --offline --no-audit --no-update-notifier && test -e node_modules/dep",
        f"{sys.executable} -m venv --without-pip v",
        "v/bin/python -c 'import os, multiprocessing as m\nos.openpty(), m.Lock()'",
        'touch "$TMPDIR/a" && ln "$TMPDIR/a" linked',
    ]
    plant(work / "build.sh", "\n".join(f"{{ {step}; }} || exit 1" for step in steps))
    assert "exit 0" in await fleet.turn(thread, "sh sh build.sh")


@pytest.mark.parametrize("kind", [CONTAINER, "user"])
async def test_what_a_confined_agent_started_ends_with_it(fleet, kind):
    await start(fleet, kind, backend="direct")
    thread = await fleet.spawn()
    await fleet.turn(thread, "children; say started")
    assert len(fleet.agent_processes()) > 1
    await fleet.command(thread, "acp close")
    await until(lambda: not fleet.agent_processes())


@pytest.mark.parametrize("link", ["home/.tool", "home/.tool/config"])
async def test_the_worker_follows_no_link_that_an_agent_left(fleet, link):
    target = plant(fleet.folder / "outside" / "config", "untouched")
    await fleet.start(agents={"puppet": {"files": {".tool/config": "preset"}}})
    thread = await fleet.spawn()
    to = target if link.endswith("config") else target.parent
    await fleet.turn(thread, f"sh rm -r ../{link} && ln -s {to} ../{link}")
    await fleet.turn(thread, "crash", ending="⚠")
    await fleet.turn(thread, "say again", ending="✓ Done" if to == target else "is a link")
    assert target.read_text() == "untouched"


async def test_an_allowed_cwd_is_writable_and_the_rest_of_its_root_is_not(fleet):
    root = fleet.folder / "repos"
    for name in ("ours", "other"):
        (root / name).mkdir(parents=True)
        (root / name).chmod(0o777)
    await fleet.start(limits={"workspace_roots": [str(root)]})
    thread = await fleet.spawn(cwd=str(root / "ours"))
    await fleet.turn(thread, f"sh touch a {root}/other/a")
    assert list(root.glob("*/a")) == [root / "ours" / "a"]


async def test_variables_for_the_loader_reach_the_agent_and_not_its_wrapper(fleet):
    variables = {"LD_LIBRARY_PATH": "lib"}
    await fleet.start(agents={"puppet": {"set_env": variables}})
    await fleet.turn(await fleet.spawn(), "env")
    assert fleet.journal("env")[0]["env"]["LD_LIBRARY_PATH"] == "lib"
    assert "LD_LIBRARY_PATH" not in confinement.environment(Settings(), variables)


def test_a_kernel_without_landlock_is_refused_until_the_operator_chooses(monkeypatch):
    monkeypatch.setattr(confinement.entry, "landlock_version", lambda: 0)
    with pytest.raises(SetupError, match=r'^[^\n]*Landlock[^\n]*sandbox = "off"\.$'):
        confinement.check(Settings())
    confinement.check(Settings(sandbox="off"))


@NEEDS_ROOT
def test_root_without_mounts_is_told_which_folder_is_in_the_way(monkeypatch, tmp_path):
    monkeypatch.setattr(confinement, "_has_view", lambda _: False)
    tmp_path.chmod(0o700)
    with pytest.raises(SetupError, match=r"cannot enter /.*THREADFLEET_HOME"):
        confinement.check(Settings(home=tmp_path / "home"))
