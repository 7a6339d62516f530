"""Which branch a session works on, where that starts, and where it is meant to land."""

import re
import unicodedata

from threadfleet_core.events import Value
from threadfleet_core.markdown import code, shorten
from threadfleet_core.records import Session
from threadfleet_workers.workspaces.github import GitHub
from threadfleet_workers.workspaces.mirror import Mirror, Tips
from threadfleet_workers.workspaces.programs import Trouble

_PULL = re.compile(
    r"(?:#?|https?://[^/]+/(?P<repo>.+)/pulls?/)(?P<number>[1-9][0-9]{0,8})([/?#].*)?"
)


class Branch(Value):
    name: str
    base: str
    start: str  # the commit that was checked out
    fork_pull: int | None = None  # the pull request that it starts from, if that is a fork's


def branch_name(prefix: str, session: Session) -> str:
    """The same on every worker."""
    letters = unicodedata.normalize("NFKD", session.topic).encode("ascii", "ignore").decode()
    words = "-".join(re.findall("[a-z0-9]+", letters.lower()))[:40].strip("-")
    return prefix + "-".join(filter(None, (words, session.id.removeprefix("s_"))))


async def choose_branch(
    own: str, start_from: str, mirror: Mirror, github: GitHub | None
) -> tuple[Branch, Tips]:
    """If another worker has pushed the session's `own` branch, the work goes on from there."""
    tips = await mirror.fetch()
    base = start_from.strip() or tips.default
    if tip := tips.of(base):
        return Branch(name=own, base=base, start=tips.of(own) or tip), tips
    if not (named := _PULL.fullmatch(base)):
        raise Trouble(f"The repository has no branch {code(shorten(base, 100))}.")
    if not github:
        raise Trouble("This project's host has no API for pull requests. Start from a branch.")
    if named["repo"] and named["repo"].lower() != github.name.lower():
        raise Trouble("That pull request belongs to another repository.")
    pull = await github.pull(int(named["number"]))
    if not tips.of(pull.base):
        raise Trouble(f"That pull request's base, {code(pull.base)}, no longer exists.")
    can_join = pull.state == "open" and not pull.is_from_fork and pull.branch != tips.default
    if can_join and (tip := tips.of(pull.branch)):
        return Branch(name=pull.branch, base=pull.base, start=tip), tips
    tips = await mirror.fetch(pull.number)
    start = tips.of(own) or tips.refs[f"refs/pull/{pull.number}/head"]
    fork_pull = pull.number if pull.is_from_fork else None
    return Branch(name=own, base=pull.base, start=start, fork_pull=fork_pull), tips
