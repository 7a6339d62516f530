"""One private repository on loopback: git over HTTP, and the REST calls for pull requests.

Answers are GitHub's own examples with our values put in. On leaving, all the traffic is checked
against GitHub's OpenAPI description (from @octokit/openapi 24.0.0, cut to the operations used).
"""

import asyncio
import base64
import gzip
import itertools
import json
import os
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

from aiohttp import web
from jsonschema import Draft4Validator

from tests.support.fleet import merged

DESCRIPTION = Path(__file__).parents[1] / "data" / "github-openapi.json.gz"
ROOT = "/repos/{owner}/{repo}/"


def _with_nulls(node):
    """JSON Schema does not know OpenAPI's `nullable`."""
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, node | {"nullable": False}]}
    return node


@cache
def description():
    return json.loads(gzip.decompress(DESCRIPTION.read_bytes()), object_hook=_with_nulls)


def _example(name):
    return description()["components"]["examples"][name]["value"]


def _followed(node):
    if "$ref" not in node:
        return node
    kind, name = node["$ref"].split("/")[2:]
    return description()["components"][kind][name]


def departures(method, route, query, body, status, answer):
    """How one call differs from the description."""
    operation = description()["paths"][route][method.lower()]
    declared = {_followed(parameter)["name"] for parameter in operation["parameters"]}
    yield from (f"unknown parameter {name}" for name in query.keys() - declared)
    pairs = [(_followed(operation["responses"][str(status)]), answer)]
    pairs += [(operation["requestBody"], body)] if body is not None else []
    for holder, value in pairs:
        schema = holder["content"]["application/json"]["schema"]
        validator = Draft4Validator(schema | {"components": description()["components"]})
        for error in validator.iter_errors(value):
            yield f"{method} {route} at {error.json_path}: {error.message[-200:]}"


class MockGitHub:
    """Use as `async with`. `project` is the settings for it, and `env` holds their token."""

    token = "dummy-repository-token"

    def __init__(self, repo):
        self.repo = repo
        self.pulls, self.calls = {}, []
        self.is_down = False
        self.env = {"SHOP_TOKEN": self.token}
        self._lists = defaultdict(list)
        self._ids = itertools.count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/team/shop.git/{rest:.*}", self._serve_git)
        for method, route, handler in (
            ("GET", "pulls", self._find),
            ("POST", "pulls", self._open),
            ("GET", "pulls/{pull_number}", self._pull),
            ("PATCH", "pulls/{pull_number}", self._pull),
            ("GET", "pulls/{pull_number}/reviews", self._list),
            ("GET", "pulls/{pull_number}/comments", self._list),
            ("GET", "issues/{issue_number}/comments", self._list),
            ("GET", "commits/{ref}/check-runs", self._check_runs),
            ("GET", "commits/{ref}/status", self._statuses),
        ):
            app.router.add_route(method, ROOT + route, partial(self._serve_api, route, handler))
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        repo = f"{self.url}/team/shop.git"
        self.project = {"repo": repo, "api_url": self.url, "token_env": "SHOP_TOKEN"}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        problems = {problem for call in self.calls for problem in departures(*call)}
        assert not problems, "\n".join(problems)

    # People

    def add_pull(self, head, base="main", title="A change", body="", fork_files=None):
        number = len(self.pulls) + 1
        if fork_files:
            self.repo.commit(fork_files, to=f"refs/pull/{number}/head", on=base)
        fields = {"head": head, "base": base, "title": title, "body": body}
        self.pulls[number] = fields | {"state": "open", "is_fork": bool(fork_files)}
        return number

    def comment(self, number, body, path=None):
        if path:
            self._add(f"pulls/{number}/comments", "pull-request-review-comment", body, path=path)
        else:
            self._add(f"issues/{number}/comments", "issue-comment", body)

    def review(self, number, body, state="CHANGES_REQUESTED"):
        self._add(f"pulls/{number}/reviews", "pull-request-review", body, state=state)

    def check(self, number, name, conclusion, summary=""):
        ours = {"id": next(self._ids), "name": name, "conclusion": conclusion}
        run = merged(_example("check-run-paginated")["check_runs"][0], ours)
        path = f"commits/{self._head(number)}/check-runs"
        self._lists[path].append(merged(run, {"output": {"summary": summary}}))

    def status(self, number, context, state):
        ours = {"id": next(self._ids), "context": context, "state": state}
        status = _example("combined-commit-status")["statuses"][0] | ours
        self._lists[f"commits/{self._head(number)}/status"].append(status)

    def _add(self, where, kind, body, **fields):
        number = next(self._ids)
        ours = {"id": number, "html_url": f"{self.url}/remarks/{number}", "body": body}
        self._lists[where].append(_example(f"{kind}-items")[0] | ours | fields)

    # The API

    async def _serve_api(self, route, handler, request):
        if self.is_down:
            return web.Response(status=502, text="Bad Gateway")
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        assert request.path.startswith("/repos/team/shop/")
        body = await request.json() if request.can_read_body else None
        status, answer = handler(request, body)
        self.calls.append((request.method, ROOT + route, dict(request.query), body, status, answer))
        return web.json_response(answer, status=status)

    def _find(self, request, _):
        example = _example("pull-request-simple-items")[0]
        return 200, [
            self._shown(number, example)
            for number in self._open_from(request.query["head"].removeprefix("team:"))
        ]

    def _open(self, _, body):
        if self._open_from(body["head"]) or body["head"] not in self.repo.branches():
            return 422, {"message": "Validation Failed", "documentation_url": self.url}
        return 201, self._shown(self.add_pull(**body), _example("pull-request"))

    def _pull(self, request, body):
        number = int(request.match_info["pull_number"])
        if number not in self.pulls:
            return 404, {"message": "Not Found"}
        self.pulls[number] |= body or {}
        return 200, self._shown(number, _example("pull-request"))

    def _list(self, request, _):
        size, page = int(request.query["per_page"]), int(request.query["page"])
        items = self._lists[request.path.removeprefix("/repos/team/shop/")]
        return 200, items[(page - 1) * size : page * size]

    def _check_runs(self, request, _):
        runs = self._list(request, None)[1]
        return 200, {"total_count": len(runs), "check_runs": runs}

    def _statuses(self, request, _):
        return 200, _example("combined-commit-status") | {"statuses": self._list(request, None)[1]}

    def _open_from(self, branch):
        return [
            number
            for number, pull in self.pulls.items()
            if (pull["head"], pull["state"], pull["is_fork"]) == (branch, "open", False)
        ]

    def _head(self, number):
        pull = self.pulls[number]
        return self.repo.git(
            "rev-parse", f"pull/{number}/head" if pull["is_fork"] else pull["head"]
        )

    def _shown(self, number, example):
        pull = self.pulls[number]
        head = {"ref": pull["head"], "sha": self._head(number), "repo": {"id": 1 + pull["is_fork"]}}
        ours = {key: pull[key] for key in ("title", "body", "state")}
        ours |= {"number": number, "html_url": f"{self.url}/team/shop/pull/{number}"}
        ours |= {"labels": [], "requested_teams": []}  # The examples' own do not fit the schema.
        return merged(
            example, ours | {"head": head, "base": {"ref": pull["base"], "repo": {"id": 1}}}
        )

    # Git

    async def _serve_git(self, request):
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {login}":
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.repo.path.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
        }
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        backend = await asyncio.create_subprocess_exec("git", "http-backend", env=env, **pipes)
        output, _ = await backend.communicate(await request.read())
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(
            status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body
        )
