"""The worker's own copy of a repository: the only place where git has the token."""

import asyncio
import fcntl
import hashlib
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import urlsplit

from threadfleet_core.markdown import code, shorten
from threadfleet_workers.workspaces.programs import DISK_FULL, Trouble, configured, run

_MOST_PACKS = 20
_PASSED = re.compile(
    r"PATH|HOME|SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CA\w+|SSL_CERT_\w+|(?i:(https?|no)_proxy)"
)
_ANSWER = '!f() { echo username=x-access-token; echo "password=$REPOSITORY_TOKEN"; }; f'
_DENIED = re.compile(r"Authentication failed|could not read Username|error: 40[13]|denied")


@asynccontextmanager
async def locked(file: Path) -> AsyncIterator[None]:
    """Against other tasks and other workers. A holder that dies lets go."""
    with file.open("a") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(0.01)  # A thread that blocked instead could not be cancelled.
        yield


@dataclass(frozen=True)
class Tips:
    """The repository's references, as just fetched."""

    default: str
    refs: dict[str, str]

    def of(self, branch: str) -> str | None:
        return self.refs.get(f"refs/heads/{branch}")

    def as_remote(self, pull: int | None) -> dict[str, str]:
        """Under the names that they have in a checkout."""
        named = {
            re.sub("^refs/heads/", "refs/remotes/origin/", name): commit
            for name, commit in self.refs.items()
            if name.startswith(("refs/heads/", "refs/tags/"))
        }
        if pull:
            named[f"refs/remotes/pull/{pull}"] = self.refs[f"refs/pull/{pull}/head"]
        return named


class Mirror:
    def __init__(self, home: Path, url: str, token: str) -> None:
        self.folder = home / "mirrors" / hashlib.sha256(url.encode()).hexdigest()[:16]
        self._url, self._token, self._git_dir = url, token, self.folder / "git"
        self.objects, self._listed = self._git_dir / "objects", self.folder / "references"

    async def fetch(self, pull: int | None = None) -> Tips:
        """All branches, and that pull request."""
        wanted = ["+refs/heads/*:refs/heads/*", "+HEAD:refs/default"]
        wanted += [f"+refs/pull/{pull}/head:refs/pull/{pull}/head"] if pull else []
        async with self._alone():
            if not (self._git_dir / "description").exists():
                await self._git("init", "--quiet", "--bare", "--template=")
                (self._git_dir / "description").touch()
            await self._remote(
                "fetch", "--quiet", "--prune", "--no-auto-gc", "--", self._url, *wanted
            )
            refs = await self._references()
            if len(list(self.objects.glob("pack/*.idx"))) > _MOST_PACKS:
                await self._git("repack", "--quiet", "-d", "--geometric=2")  # It drops no object.
            return Tips(await self._default_branch(refs), refs)

    async def recover(self, commit: str) -> None:
        """Ask for a commit whose branch may be gone. Hosts keep those for a while."""
        async with self._alone():
            try:
                await self._git("cat-file", "-e", commit)
            except Trouble:
                await self._remote("fetch", "--quiet", "--no-auto-gc", "--", self._url, commit)

    async def lend(self, objects: Path) -> None:
        """Link every pack into that folder, where it outlives whatever happens to the mirror."""
        (objects / "pack").mkdir(parents=True, exist_ok=True)
        async with self._alone():
            for index in self.objects.glob("pack/pack-*.idx"):
                for file in (index.with_suffix(".pack"), index):  # git looks for the index
                    with suppress(FileExistsError):
                        (objects / "pack" / file.name).hardlink_to(file)

    async def push(self, pack: IO[bytes], commit: str, branch: str) -> None:
        """Never by force. A session made the pack, so it is checked, and kept from the others."""
        with TemporaryDirectory(dir=self.folder) as apart:
            Path(apart, "info").mkdir()
            Path(apart, "info/alternates").write_text(f"{self.objects.absolute()}\n")
            await self._git("index-pack", "--stdin", "--strict", feed=pack, objects=apart)
            refspec = f"{commit}:refs/heads/{branch}"
            await self._remote("push", "--quiet", "--", self._url, refspec, objects=apart)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with locked(self.folder / "lock"):
            busy = self.folder / "busy"
            if busy.exists():  # The last holder was cut short, perhaps with git's own locks taken.
                for litter in (*self._git_dir.rglob("*.lock"), *self.objects.glob("pack/tmp_*")):
                    litter.unlink(missing_ok=True)
                self._listed.unlink(missing_ok=True)
            busy.touch()
            yield
            busy.unlink()

    async def _references(self) -> dict[str, str]:
        """FETCH_HEAD names every branch and each new tag, so while it repeats, so does the list."""
        fetched = (self._git_dir / "FETCH_HEAD").read_bytes()
        noted = self._listed.read_bytes() if self._listed.exists() else b""
        listing, _, fetched_then = noted.partition(b"\0")
        if fetched != fetched_then:
            found = await self._git("for-each-ref", "--format=%(refname) %(objectname)")
            listing = os.fsencode(found)
            self._listed.write_bytes(listing + b"\0" + fetched)
        return dict(line.split(" ") for line in os.fsdecode(listing).split("\n") if line)

    async def _default_branch(self, refs: dict[str, str]) -> str:
        """Asking lists every reference, so the last answer stands for as long as it fits."""
        note = self.folder / "default-branch"
        if note.exists() and refs.get(f"refs/heads/{note.read_text()}") == refs["refs/default"]:
            return note.read_text()
        listing = await self._remote("ls-remote", "--symref", "--", self._url, "HEAD")
        named = re.match(r"ref: refs/heads/(\S+)", listing)
        if not named or f"refs/heads/{named[1]}" not in refs:
            raise Trouble("The project's repository has no default branch.")
        note.write_text(named[1])
        return named[1]

    async def _remote(self, *arguments: str, objects: str = "") -> str:
        try:
            return await self._git(*arguments, token=self._token, objects=objects)
        except Trouble as trouble:
            detail = trouble.detail.replace(self._token, "…") if self._token else trouble.detail
            hint = trouble.hint if trouble.hint == DISK_FULL else _explain(detail)
            raise Trouble(hint, detail) from None

    async def _git(
        self, *arguments: str, feed: bytes | IO[bytes] = b"", token: str = "", objects: str = ""
    ) -> str:
        env = {name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)}
        env["GIT_OBJECT_DIRECTORY"] = objects or str(self.objects)
        config = [
            ("fetch.unpackLimit", "1"),  # Only packs are lent.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "120"),
        ]
        address = urlsplit(self._url)
        if token and address.scheme in ("http", "https"):
            # The empty helper drops the operator's own, which might store the token.
            helper = f"credential.{address.scheme}://{address.netloc}.helper"
            config += [("credential.helper", ""), (helper, _ANSWER)]
            env["REPOSITORY_TOKEN"] = token
        argv = ("git", f"--git-dir={self._git_dir}", *arguments)
        return os.fsdecode(await run(argv, env | configured(config), feed=feed))


def _explain(errors: str) -> str:
    if "couldn't find remote ref HEAD" in errors:
        return "The project's repository is empty, or its default branch is. Push a first commit."
    if "couldn't find remote ref" in errors:
        return "The repository does not offer that pull request's commits."
    if "[rejected]" in errors:
        return "The branch has commits that this session lacks. Run `/acp sync`, then try again."
    if refusal := re.search(r"\[remote rejected\].*?\((.+)\)", errors):
        reasons = [*re.findall(r"^remote: *(\S.*)", errors, re.MULTILINE)[:3], refusal[1]]
        return f"The host refused the push: {code(shorten(' '.join(reasons), 300))}."
    if _DENIED.search(errors):
        return "The repository refused access. An operator can check the project's `token_env`."
    return "The repository could not be reached. An operator can check the project's `repo`."
