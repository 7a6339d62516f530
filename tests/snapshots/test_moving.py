import pytest

from tests.snapshots.rig import picture
from tests.support.repos import git
from tests.support.waiting import until
from threadfleet_core.errors import AgentFailure, SetupError
from threadfleet_core.records import new_id
from threadfleet_workers.snapshots import export

WORK = """
echo one >> README.md; git commit -qam First; echo aside >> README.md; git stash -q
echo staged > new; git add new; echo unstaged >> new; git rm -q src/cart.py
echo '#!/bin/sh' > run; chmod 750 run; ln -s /etc/passwd link; echo noise > build.log
"""
STATE = "git status --short --branch; git log --format=%H; git stash list; git diff --cached"


async def test_a_checkout_and_its_conversation_move(rig):
    setup = {"projects": {"shop": {"setup": "echo ran > setup.log"}}}
    await rig.move(**setup)
    session = await rig.begin(project="shop")
    await rig.sh(session, WORK)
    state, files = await rig.sh(session, STATE), picture(rig.work(session))
    await rig.move(**setup)
    assert await rig.sh(session, STATE) == state
    del files["build.log"]
    assert picture(rig.work(session)) == files
    assert "git stash -q" in await rig.sh(session, "git fsck --no-dangling; cat ~/talk/log.jsonl")
    assert "⚠" not in rig.notices(session)


async def test_a_merge_with_conflicts_moves_after_its_base_has(rig, repo):
    await rig.move()
    session = await rig.begin(project="shop")
    await rig.sh(
        session,
        "git branch other; echo a > README.md; git commit -qam a; git checkout -q other;"
        "echo b > README.md; git commit -qam b; git merge - || true",
    )
    look = f"{STATE}; git ls-files --stage; cat README.md .git/MERGE_HEAD"
    state = await rig.sh(session, look)
    repo.commit({"later": "x"})
    await rig.move()
    assert await rig.sh(session, look) == state


async def test_a_repository_that_the_agent_made_moves_without_what_it_ignores(rig):
    await rig.move()
    session = await rig.begin()
    await rig.sh(
        session,
        "git init -q app; cd app; echo 'out*' > .gitignore; touch out outline; git add -f outline",
    )
    await rig.move()
    assert await rig.sh(session, "cd app; ls; git ls-files") == "outline\noutline"


async def test_an_outdated_copy_is_replaced_and_a_newer_one_kept(rig):
    await rig.move("a")
    session = await rig.begin()
    await rig.sh(session, "touch first")
    await rig.move("b")
    await rig.sh(session, "mv first second")
    await rig.move("a")
    assert await rig.sh(session, "ls") == "second"
    await rig.move("a")
    (rig.work(session) / "unsaved").touch()
    assert await rig.sh(session, "ls") == "second\nunsaved"


async def test_a_long_turn_is_saved_as_it_goes_and_a_restore_from_then_is_announced(rig):
    await rig.move(snapshots={"interval": "200ms"})
    session = await rig.begin()
    await rig.say(session, "$ touch early; exec sleep 60")
    await until(lambda: rig.stored())
    [worker] = rig.redis.client.zrange("tf:workers", 0, -1)
    rig.worker._context.stopping.set()
    await rig.store.leases.leave(worker)  # As if it had died: it can store nothing more.
    await rig.ended(session)
    await rig.move()
    assert await rig.sh(session, "ls") == "early"
    assert "before its latest work was saved" in rig.notices(session)


@pytest.mark.parametrize("project", ["", "shop"])
async def test_undo_goes_back_a_changing_turn_at_a_time_on_any_worker(rig, project):
    await rig.move()
    session = await rig.begin(project=project)
    await rig.sh(session, "true")
    pictures = [picture(rig.work(session))]
    commit = "; git add -A; git commit -qm x" if project else ""
    for script in ("mkdir -p a/b; echo 1 > a/b/c; rm -rf src", f"rm -r a; echo 2 > a{commit}"):
        await rig.sh(session, script)
        pictures.append(picture(rig.work(session)))
    for expected in reversed(pictures[:-1]):
        await rig.move()
        await rig.sh(session, "git status || true")
        assert await rig.snapshots(session).undo()
        assert await rig.snapshots(session).undo()  # the same chore again, after a handover
        assert picture(rig.work(session)) == expected
        await rig.turn(session, "thanks")
    await rig.saved(session)
    assert not await rig.snapshots(session).undo()
    if project:
        assert await rig.sh(session, "git status --short; git log --format=%s") == "Begin"


async def test_an_undo_that_breaks_off_is_finished_by_the_next_turn(rig):
    await rig.move()
    session = await rig.begin(project="shop")
    await rig.sh(session, "touch new .git/index.lock")
    with pytest.raises(AgentFailure):
        await rig.snapshots(session).undo()
    assert await rig.sh(session, "ls") == "README.md\nsrc"


async def test_a_copy_has_the_same_files_on_a_branch_of_its_own(rig):
    await rig.move()
    session, fork = await rig.begin(project="shop"), new_id("s")
    await rig.sh(session, WORK)
    state = await rig.sh(session, STATE)
    await rig.snapshots(session).copy_to(fork)
    await rig.begin(fork, project="shop")
    assert await rig.sh(fork, STATE) == state.replace(session[2:], fork[2:], 1)
    assert "git stash -q" in await rig.sh(fork, "cat ~/talk/log.jsonl")


async def test_an_export_stands_alone_and_runs_nothing_of_the_agents(rig, tmp_path):
    await rig.move()
    session, desk = await rig.begin(project="shop"), tmp_path / "desk"
    await rig.sh(session, f"{WORK}git config alias.st '!false'; mkdir .git/hooks; rm build.log")
    status = await rig.sh(session, "git status --short")
    await rig.store.sessions.close("close", session, "requested")
    await rig.worker.stop()
    await export(rig.settings, rig.store, session, desk)
    assert picture(desk) == picture(rig.work(session))
    assert git(desk, "status", "--short") == status
    assert git(desk, "fsck", "--no-dangling") == ""
    assert "alias" not in git(desk, "config", "--local", "--list")
    assert not (desk / ".git/hooks").exists()
    assert not (desk / ".git/objects/info/alternates").exists()
    for name, folder, why in ((session, desk, "not an empty"), ("s_none", desk, "no session")):
        with pytest.raises(SetupError, match=why):
            await export(rig.settings, rig.store, name, folder)
