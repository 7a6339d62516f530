"""Getting a session its files."""

import asyncio
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.repos import Repo, git
from tests.support.waiting import until
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.records import Session
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_workers.workspaces import mirror, setup, spares
from threadfleet_workers.workspaces.branches import branch_name

DOWNLOAD = (
    "mkdir -p ~/.npm; [ -f ~/.npm/left-pad ] || { cat README.md >~/.npm/left-pad; >fetched; }"
)


async def refusal(site, **fields):
    with pytest.raises(AgentFailure) as failure:
        await site.open(**fields)
    assert failure.value.cause is Cause.WORKSPACE_FAILED
    return failure.value.hint


async def test_sessions_that_start_together_each_get_a_branch(site):
    threads = await asyncio.gather(*(site.open() for _ in range(4)))
    for thread in threads:
        status = await thread.sh("git status --short --branch; cat README.md")
        assert status == f"## threadfleet/fix-the-cart-{thread.id[2:]}\n# Shop"


async def test_a_spare_checkout_is_brought_up_to_date(site, repo):
    await site.open()
    await spares.restocking.finish(30)
    [spare] = site.home.glob("mirrors/*/spare")
    inode = spare.stat().st_ino
    repo.commit({"README.md": "# Shoe\n", "new.txt": "new\n"})
    thread = await site.open()
    assert thread.cell.work.stat().st_ino == inode
    assert await thread.sh("git status --short; cat README.md new.txt") == "# Shoe\nnew"


async def test_a_spare_is_moved_though_git_takes_its_files_for_changed(site, repo):
    repo.commit({"dos.txt": "one\r\n"})
    repo.commit({"sub/.keep": "", ".gitattributes": "*.txt text\n"})
    await site.open()
    await spares.restocking.finish(30)
    repo.commit({"dos.txt": "two\n"})
    assert await (await site.open()).sh("cat dos.txt") == "two"


async def test_an_edit_of_the_same_size_is_seen_at_once_in_a_spare(site):
    await site.open()
    await spares.restocking.finish(30)
    thread = await site.open()
    status = "git -c core.checkStat=minimal -c core.trustCtime=false status --short"
    assert await thread.sh(f"echo '# Shoe' >README.md; {status}") == "M README.md"


async def test_a_checkout_outlives_the_mirror_and_is_ready_without_the_repository(site, repo):
    thread = await site.open()
    await thread.sh("echo mine >work.txt")
    await spares.restocking.finish(30)
    shutil.rmtree(site.home / "mirrors")
    shutil.rmtree(repo.path)
    again = await site.open(thread.id)
    assert await again.sh("git fsck; git log --format=%s; cat work.txt") == "Begin\nmine"


async def test_a_checkout_that_was_cut_short_is_made_again(site):
    thread = await site.open()
    await spares.restocking.finish(30)
    (thread.cell.folder / "workspace.json").unlink()
    (thread.cell.work / "README.md").unlink()
    [folder] = site.home.glob("mirrors/*")
    (folder / "busy").touch()
    (folder / "git/refs/default.lock").touch()
    (folder / "git/refs/default").unlink()
    assert await (await site.open(thread.id)).sh("cat README.md") == "# Shop"


async def test_references_are_followed_though_no_commit_is_new(site, repo):
    async def names():
        thread = await site.open()
        return (await thread.sh("git for-each-ref --format='%(refname:short)'")).split()[1:]

    assert await names() == await names() == ["origin/main"]
    repo.git("tag", "v1", "main")
    assert await names() == await names() == ["origin/main", "v1"]
    repo.git("branch", "next", "main")
    assert await names() == ["origin/main", "origin/next", "v1"]
    repo.git("branch", "--delete", "next")
    assert await names() == ["origin/main", "v1"]


async def test_a_tag_is_not_lost_with_a_fetch_that_was_cut_short(site, repo):
    await site.open()
    [folder] = site.home.glob("mirrors/*")
    repo.git("tag", "v1", "main")
    git(folder / "git", "fetch", repo.path, "tag", "v1")
    (folder / "busy").touch()
    assert await (await site.open()).sh("git tag") == "v1"


async def test_a_changed_default_branch_is_followed(site, repo):
    await site.open()
    repo.commit({"README.md": "next\n"}, to="next", on="main")
    repo.git("symbolic-ref", "HEAD", "refs/heads/next")
    assert await (await site.open()).sh("cat README.md") == "next"


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text() | st.sampled_from(["--force", "a..b.lock", "$(reboot) @{1}", "日本語"]))
def test_any_topic_makes_a_valid_branch(topic):
    name = branch_name("threadfleet/", Session.model_construct(id="s_abc", topic=topic))
    assert git("/", "check-ref-format", "--branch", name) == name


async def test_what_cannot_be_checked_out_is_explained(site, tmp_path):
    assert "no branch `--upload-pack=x`" in await refusal(site, start_from="--upload-pack=x")
    assert "no API" in await refusal(site, start_from="#3")
    assert "no project `gone`" in await refusal(site, project="gone")
    site.project = {"repo": str(tmp_path / "nowhere")}
    assert "could not be reached" in await refusal(site)
    site.project = {"repo": str(Repo(tmp_path / "empty", {}).path)}
    assert "is empty" in await refusal(site)


async def test_a_private_repository_needs_the_right_token(site, github):
    assert "404" in await refusal(site, start_from="99")
    assert "another repository" in await refusal(site, start_from=f"{github.url}/a/b/pull/1")
    site.env = {"SHOP_TOKEN": "wrong"}
    assert "refused access" in await refusal(site)
    site.env = {}
    assert "`SHOP_TOKEN`" in await refusal(site)
    with pytest.raises(ValidationError, match="token_env"):
        ProjectSettings(repo="https://bot:secret@example.com/shop.git")


async def test_a_forks_code_is_marked_and_not_set_up(site, github):
    site.project["setup"] = "touch ran"
    github.add_pull("main", fork_files={"theirs.txt": "x"})
    thread = await site.open(start_from=f"{github.url}/team/shop/pull/1/files")
    assert await thread.sh("ls") == "README.md\ntheirs.txt"
    assert "set-up was not run" in thread.notices
    assert thread.cell.holds_foreign_code
    assert (await site.open(thread.id)).cell.holds_foreign_code


async def test_downloads_are_shared_only_from_an_untouched_default_branch(site, repo):
    site.project["setup"] = DOWNLOAD
    repo.commit({"README.md": "poison\n"}, to="odd", on="main")
    await site.open(start_from="odd")
    first = await site.open()
    assert await first.sh("ls fetched; echo poison >~/.npm/left-pad") == "fetched"
    second = await site.open()
    assert await second.sh("ls; cat ~/.npm/left-pad") == "README.md\n# Shop"
    assert "Set up in" in second.notices


async def test_a_failed_set_up_is_shown_once_and_locks_nothing(site):
    site.project["setup"] = "sleep 600 & echo '``` no such package' >/dev/stderr; exit 3"
    thread = await site.open()
    assert "exit status 3" in thread.notices
    assert "no such package" in thread.notices
    assert thread.notices.count("```") == 2
    assert not (await site.open(thread.id)).told


async def test_a_slow_set_up_reports_and_is_stopped(site, monkeypatch):
    monkeypatch.setattr(setup, "FIRST_REPORT", 0.02)
    site.project |= {"setup": "echo step $((1+1)); sleep 600", "setup_timeout": "1.5s"}
    thread = await site.open()
    assert ": `step 2`" in thread.notices
    assert "was stopped after" in thread.notices


async def test_a_set_up_that_was_cut_short_runs_again(site):
    site.project["setup"] = "[ -f begun ] || { touch begun; sleep 600; }; touch ended"
    thread = site.thread()
    preparing = asyncio.create_task(thread.prepare())
    await until((thread.cell.work / "begun").exists)
    preparing.cancel()
    await asyncio.wait([preparing])
    assert await (await site.open(thread.id)).sh("ls ended") == "ended"


async def test_a_full_disk_is_named_and_can_be_recovered_from(site):
    thread = site.thread()
    thread.cell.prepare()
    draft = thread.cell.folder / "workspace.draft"
    draft.symlink_to("/dev/full")
    assert await refusal(site, session=thread.id) == "The worker's disk is full."
    draft.unlink()
    assert await (await site.open(thread.id)).sh("cat README.md") == "# Shop"


async def test_repacking_the_mirror_takes_nothing_from_a_checkout(site, repo, monkeypatch):
    monkeypatch.setattr(mirror, "_MOST_PACKS", 1)
    repo.commit({"a.txt": "a\n"}, to="doomed", on="main")
    thread = await site.open(start_from="doomed")
    repo.git("branch", "-D", "doomed")
    for number in range(3):
        repo.commit({"b.txt": str(number)})
        await thread.do("sync")
    assert len(list(site.home.glob("mirrors/*/git/objects/pack/*.idx"))) < 4
    assert await thread.sh("git fsck; git show HEAD:a.txt origin/main:b.txt") == "a\n2"
