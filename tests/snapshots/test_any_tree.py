"""Any working tree comes back byte for byte: on another disk, and after an undo."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.snapshots.rig import picture
from tests.support.repos import git
from threadfleet_workers.snapshots import undo
from threadfleet_workers.snapshots.folders import Folder
from threadfleet_workers.snapshots.manifest import PIECE, Entry, Manifest, content_of, file_of
from threadfleet_workers.snapshots.reader import Reader
from threadfleet_workers.snapshots.worktree import INDEX, Worktree
from threadfleet_workers.workspaces.programs import Trouble, run

names = st.sampled_from(["a", "b.jsonl", "-c d", "é\n*", os.fsdecode(b"\xff")])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.builds(bytes.__mul__, st.binary(max_size=9), st.sampled_from([1, PIECE // 4]))
edits = st.one_of(
    st.tuples(st.just("append"), paths, contents),
    st.tuples(st.just("write"), paths, contents, st.sampled_from([0o644, 0o755, 0o600])),
    st.tuples(st.just("link"), paths, st.sampled_from(["..", "a", "nowhere"])),
    st.tuples(st.just("remove"), paths),
    st.tuples(st.just("stage"), paths),
)
turns = st.lists(st.lists(edits, min_size=1, max_size=6), min_size=2, max_size=3)


def apply(root, verb, name, *details):
    path = root / name
    if verb == "stage":
        if (root / ".git").exists():
            git(root, "add", "--all")
        return
    for parent in reversed(Path(name).parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            (root / parent).unlink()
        (root / parent).mkdir(exist_ok=True)
    if path.is_symlink() or (path.is_file() and verb != "append"):
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)
    if verb == "link":
        path.symlink_to(details[0])
    elif verb != "remove":
        with path.open("ab") as file:
            file.write(details[0])
        if verb == "write":
            path.chmod(details[1])


def worktree(root, is_checkout):
    async def run_there(*argv, feed=b""):
        return await run(argv, {"PATH": os.environ["PATH"]}, cwd=root, feed=feed)

    return Worktree(Folder(root), run_there, is_checkout=is_checkout)


def state(root):
    if not (root / ".git").exists():
        return picture(root)
    files = {path: it for path, it in picture(root).items() if it[1] is not None}
    return files, git(root, "ls-files", "--stage")


async def round_trip(folder, turns, is_checkout):
    here, there = folder / "here", folder / "there"
    here.mkdir()
    if is_checkout:
        git(here, "init", "--template=")
        for name in ("a/a", "a/b.jsonl", "-c d"):
            apply(here, "write", name, b"tracked\n", 0o644)
        git(here, "add", "--all")
        git(here, "commit", "-m", "Begin")
    shutil.copytree(here, there)
    tree, reader = worktree(here, is_checkout), Reader(Folder(here), lambda content: content)
    manifest, blobs, log, states = Manifest(), {}, [], []
    for turn in ([], *turns):
        for edit in turn:
            apply(here, *edit)
        found, staged = await tree.find(1 << 30)
        work = dict(reader.read(found, manifest.work, blobs))
        work |= {INDEX: file_of(staged, blobs)} if is_checkout else {}
        after = undo.record(manifest, work, may_begin=bool(turn), steps=9, most=1 << 30)
        log += filter(None, [after.changes_since(manifest)])
        manifest = after
        states[undo.latest_step(manifest) :] = [state(here)]
    manifest, now = Manifest.replay(log), {}
    for expected in reversed(states):
        await worktree(there, is_checkout).put_back(manifest.work, blobs, now=now)
        assert state(there) == expected
        manifest, now = undo.step_back(manifest), manifest.work


@pytest.mark.parametrize("is_checkout", [False, True])
@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(turns=turns)
def test_any_tree_comes_back(is_checkout, turns):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(round_trip(Path(folder), turns, is_checkout))


@pytest.mark.parametrize("trust_logs", [False, True])
def test_a_log_that_grows_in_small_steps_does_not_gain_a_piece_for_each(tmp_path, trust_logs):
    folder, log = Folder(tmp_path), tmp_path / "log.jsonl"
    reader, manifest, blobs, changes = Reader(folder, bytes), Manifest(), {}, []
    for number in range(300):
        with log.open("a") as file:
            file.write(f"{number:1500}\n")
        home = reader.read(folder.children(""), manifest.home, blobs, trust_logs=trust_logs)
        changes.append(Manifest(home).changes_since(manifest))
        manifest = Manifest(home)
    entry = Manifest.replay(changes).home[log.name]
    assert content_of(entry, blobs) == log.read_bytes()
    assert len(entry.pieces) < 60
    assert max(map(len, changes)) < 200


def test_writing_never_leaves_the_folder(tmp_path):
    (tmp_path / "in").mkdir()
    folder, blobs = Folder(tmp_path / "in"), {}
    link = Entry("link", 0, file_of(b"..", blobs).pieces)
    folder.write({"up": link, "up/file": file_of(b"x", blobs)}, blobs)
    for path in ("../file", f"{tmp_path}/file"):
        with pytest.raises(Trouble):
            folder.write({path: file_of(b"x", blobs)}, blobs)
    assert sorted(picture(tmp_path)) == ["in", "in/up", "in/up/file"]
