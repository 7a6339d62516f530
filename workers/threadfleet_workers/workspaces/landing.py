"""From a session's files to a commit, a pushed branch and a pull request."""

import re
from dataclasses import dataclass
from tempfile import TemporaryFile
from urllib.parse import quote

from threadfleet_core.events import Notice
from threadfleet_core.markdown import code, one_line, shorten
from threadfleet_core.records import Prompt
from threadfleet_workers.workspaces.branches import Branch
from threadfleet_workers.workspaces.checkout import Checkout
from threadfleet_workers.workspaces.github import GitHub, Pull
from threadfleet_workers.workspaces.mirror import Mirror
from threadfleet_workers.workspaces.programs import Trouble

_LONGEST_TITLE = 200
_CONFLICTS = """
[ -z "$(git ls-files --unmerged)" ] || git diff --check HEAD | grep 'conflict marker' || true
"""
# Prints the staged tree, HEAD's tree and, during a merge, what is being merged.
_STAGE = """
git add --all
git write-tree
git rev-parse --verify 'HEAD^{tree}'
git rev-parse --quiet --verify MERGE_HEAD || true
"""


def link(pull: Pull) -> str:
    return f"[#{pull.number}](<{quote(pull.html_url, safe=':/')}>)"


def credit(chore: Prompt, authors: dict[str, str]) -> str:
    """The person who asked, as git names an author."""
    name = re.sub(r"[<>]", "", one_line(chore.speaker)).strip(" .,:;\"'\\") or "Discord user"
    return authors.get(chore.speaker_id) or f"{name} <{chore.speaker_id or 'user'}@discord.invalid>"


@dataclass(frozen=True)
class Landing:
    """Each step looks at what is already there, so the whole can be repeated."""

    branch: Branch
    checkout: Checkout
    mirror: Mirror
    github: GitHub | None

    async def land(self, *, title: str, topic: str, author: str) -> Notice:
        branch, checkout = self.branch, self.checkout
        title = shorten(one_line(title), _LONGEST_TITLE)
        subject = title or shorten(one_line(topic), 72) or "Changes from Discord"
        tips = await self.mirror.fetch(branch.fork_pull)
        await checkout.refresh(tips, branch)
        pushed = tips.of(branch.name)
        await self._commit(subject, author, pushed)
        head = await checkout.resolve("HEAD")
        if not await checkout.log(head, without=[f"refs/remotes/origin/{branch.base}"]):
            return Notice(text=f"There is nothing to push: {code(branch.base)} has it all.")
        is_new = not pushed or bool(await checkout.log(head, without=[pushed]))
        if is_new:
            with TemporaryFile(dir=self.mirror.folder) as pack:
                await checkout.pack(head, tips, pack)
                await self.mirror.push(pack, head, branch.name)
        name = code(branch.name)
        done = f"Pushed {code(head[:7])} to {name}." if is_new else f"{name} is up to date."
        if not self.github:
            return Notice(text=f"{done} This host has no GitHub API, so open the request there.")
        try:
            if pull := await self.github.open_pull_of(branch.name):
                if title:
                    await self.github.retitle(pull.number, title)
                verb = "Updated" if is_new or title else "See"
                return Notice(text=f"{done} {verb} pull request {link(pull)}.")
            pull = await self.github.open(
                branch=branch.name, base=branch.base, title=subject, body=self._body(author)
            )
        except Trouble as trouble:
            hint = f"{done} The pull request failed: {trouble.hint}"
            raise Trouble(hint, trouble.detail) from None
        return Notice(text=f"{done} Opened pull request {link(pull)}.")

    async def _commit(self, subject: str, author: str, pushed: str | None) -> None:
        checkout = self.checkout
        if await checkout.shell(_CONFLICTS):
            raise Trouble("A merge has left conflicts. Ask the agent to resolve them first.")
        tree, committed, *merging = (await checkout.shell(_STAGE)).decode(errors="replace").split()
        if merging:
            pass  # A merge needs its commit even if it changes no file.
        elif tree == committed:
            return
        elif pushed and await self._is_this_work(pushed, tree):
            await checkout.git("reset", "--soft", pushed)
            return
        await checkout.git(
            "commit", "--quiet", f"--author={author}", "--file=-", feed=subject.encode()
        )

    async def _is_this_work(self, pushed: str, tree: str) -> bool:
        """Another worker made this very commit and pushed it, before it was lost."""
        has_same_files = tree == await self.checkout.resolve(f"{pushed}^{{tree}}")
        return has_same_files and not await self.checkout.log("HEAD", without=[pushed])

    def _body(self, author: str) -> str:
        # As code, a name can neither mention anyone nor close an issue.
        name = author.rpartition(" <")[0].replace("`", "'")
        origin = f" It builds on #{self.branch.fork_pull}." if self.branch.fork_pull else ""
        return f"Requested by `{name}` in Discord, and written with a coding agent.{origin}"
