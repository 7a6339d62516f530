"""The few calls to GitHub's REST API, or a compatible one, that pull requests need."""

import re
from typing import Any, Self, TypeVar

from pydantic import AliasPath, Field, ValidationError

from threadfleet_core.events import Value
from threadfleet_core.markdown import code, shorten
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_workers.workspaces.programs import Trouble

_PAGE, _MOST_PAGES = 100, 30
_FAILED = ("failure", "error", "timed_out", "action_required")
_Model = TypeVar("_Model", bound=Value)


class Pull(Value):
    number: int
    html_url: str
    state: str
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    base_repo: int = Field(validation_alias=AliasPath("base", "repo", "id"))
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    commit: str = Field(validation_alias=AliasPath("head", "sha"))
    repo: int | None = Field(None, validation_alias=AliasPath("head", "repo", "id"))

    @property
    def is_from_fork(self) -> bool:
        return self.repo != self.base_repo


class Remark(Value):
    """A review, or a comment on a line or on the whole."""

    html_url: str
    author: str = Field("", validation_alias=AliasPath("user", "login"))
    author_association: str = ""
    state: str = ""
    path: str = ""
    line: int | None = None
    body: str | None = None


class Check(Value):
    id: int
    name: str
    conclusion: str | None
    title: str | None = Field(None, validation_alias=AliasPath("output", "title"))
    summary: str | None = Field(None, validation_alias=AliasPath("output", "summary"))
    details_url: str | None = None


class _CommitStatus(Check):
    name: str = Field(validation_alias="context")
    conclusion: str = Field(validation_alias="state")
    summary: str | None = Field(None, validation_alias="description")
    details_url: str | None = Field(None, validation_alias="target_url")


class GitHub:
    def __init__(self, api_url: str, name: str, token: str) -> None:
        self.name = name
        """As `owner/repository`."""
        self._url, self._token = f"{api_url.rstrip('/')}/repos/{name}", token

    @classmethod
    def of(cls, project: ProjectSettings, token: str) -> Self | None:
        is_github = re.match(r"(\w+://)?([\w-]+@)?github\.com[:/]", project.repo)
        api_url = project.api_url or ("https://api.github.com" if is_github else "")
        name = re.search(r"([^/:]+/[^/]+?)(\.git)?/?$", project.repo)
        return cls(api_url, name[1], token) if api_url and name else None

    async def pull(self, number: int) -> Pull:
        return _read(Pull, await self._call("GET", f"pulls/{number}"))

    async def open_pull_of(self, branch: str) -> Pull | None:
        head = f"{self.name.partition('/')[0]}:{branch}"
        pulls = await self._list(Pull, "pulls", head=head, state="open")
        return next((it for it in pulls if it.branch == branch and not it.is_from_fork), None)

    async def open(self, *, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return _read(Pull, await self._call("POST", "pulls", json=fields))

    async def retitle(self, number: int, title: str) -> None:
        await self._call("PATCH", f"pulls/{number}", json={"title": title})

    async def remarks(self, number: int) -> list[Remark]:
        paths = (f"pulls/{number}/reviews", f"pulls/{number}/comments", f"issues/{number}/comments")
        remarks = [remark for path in paths for remark in await self._list(Remark, path)]
        return [
            remark
            for remark in remarks
            if remark.state != "PENDING" and (remark.body or remark.state == "CHANGES_REQUESTED")
        ]

    async def failed_checks(self, commit: str) -> list[Check]:
        runs = await self._list(Check, f"commits/{commit}/check-runs", "check_runs")
        statuses = await self._list(_CommitStatus, f"commits/{commit}/status", "statuses")
        return [check for check in (*runs, *statuses) if check.conclusion in _FAILED]

    async def _list(
        self, kind: type[_Model], path: str, key: str = "", **query: str
    ) -> list[_Model]:
        found: list[_Model] = []
        for page in range(1, _MOST_PAGES + 1):
            answer = await self._call(
                "GET", path, params={**query, "per_page": _PAGE, "page": page}
            )
            items = (answer.get(key) if key else answer) or ()
            found += [_read(kind, item) for item in items]
            if len(items) < _PAGE:
                break
        return found

    async def _call(self, method: str, path: str, **how: Any) -> Any:
        import aiohttp  # slow to load, and most workers never get here

        headers = {"Accept": "application/vnd.github+json", "User-Agent": "threadfleet"}
        headers |= {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as client,
                client.request(method, f"{self._url}/{path}", headers=headers, **how) as response,
            ):
                answer = await response.json(content_type=None)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            detail = f"{method} {path}: {type(error).__name__}"
            raise Trouble("GitHub did not answer. Try again in a while.", detail) from None
        if not response.ok:
            raise Trouble(_explain(response.status, answer), f"{method} {path}: {response.status}")
        return answer


def _read(kind: type[_Model], item: object) -> _Model:
    try:
        return kind.model_validate(item)
    except ValidationError as error:
        hint = "The answer was not GitHub's. An operator can check the project's `api_url`."
        raise Trouble(hint, str(error)) from None


def _explain(status: int, answer: Any) -> str:
    parts = [answer, *(answer.get("errors") or ())] if isinstance(answer, dict) else []
    said = ": ".join(str(it["message"]) for it in parts if isinstance(it, dict) and "message" in it)
    advice = {
        401: " An operator can check the project's `token_env`.",
        403: " The project's token may lack a permission.",
        404: " It does not exist, or the project's token cannot see it.",
    }
    return f"GitHub answered {status} {code(shorten(said, 200))}.{advice.get(status, '')}"
