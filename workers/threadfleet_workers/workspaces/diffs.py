"""How a session's files differ from its base: as counts, as a summary and as a patch."""

import base64
from dataclasses import dataclass
from typing import NamedTuple, Self

from threadfleet_core.events import Changes, File, Notice
from threadfleet_core.markdown import code
from threadfleet_workers.workspaces.branches import Branch
from threadfleet_workers.workspaces.checkout import Checkout, object_id

MOST_PATCH_BYTES = 2 << 20
_MOST_LISTED, _LONGEST_PATH = 10, 55
# A file above the threshold counts as binary, so it is named and never read.
_DIFF = "git -c core.bigFileThreshold=1m diff-tree -r --find-renames"
# One script, since confining a program takes several times as long as any of these steps. It works
# on a copy of the index, so that what the agent has staged stays as it is. A merge that is under
# way counts as made.
_COMPARE = f"""
base=$1 known=$2
[ -d "$GIT_OBJECT_DIRECTORY" ] || mkdir -p "$GIT_OBJECT_DIRECTORY"
git update-index -q --refresh >/dev/null || true
export GIT_INDEX_FILE="$GIT_DIR/index.$$"
trap 'rm -f "$GIT_INDEX_FILE"' EXIT
[ ! -f "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE"
git add --all
new=$(git write-tree)
if [ -n "$known" ] && [ "$new" = "$(git rev-parse --verify "$known")" ]; then
    printf '%s\\0' "$new" "$new"
    exit
fi
[ -f "$GIT_DIR/MERGE_HEAD" ] && merging=MERGE_HEAD || merging=
old=$(git merge-base "$base" HEAD $merging)
printf '%s\\0' "$old" "$new"
{_DIFF} --numstat -z "$old" "$new"
"""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Change(NamedTuple):
    path: str
    added: int = 0
    removed: int = 0
    is_text: bool = False

    def __str__(self) -> str:
        path = self.path if len(self.path) <= _LONGEST_PATH else f"…{self.path[-_LONGEST_PATH:]}"
        size = f"+{self.added} -{self.removed}" if self.is_text else "binary or huge"
        return f"- {code(path)} {size}"


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    files: list[Change]

    @classmethod
    async def of(cls, view: Checkout, branch: Branch, *, known: str = "") -> Self:
        """The files as they are now, new ones included and ignored ones not.

        It is empty if they are those of the tree `known`.
        """
        output = await view.shell(_COMPARE, f"refs/remotes/origin/{branch.base}", known)
        fields, files = iter(output.decode(errors="replace").split("\0")[:-1]), []
        old, new = object_id(next(fields, "")), object_id(next(fields, ""))
        for field in fields:
            added, removed, path = field.split("\t", 2)
            if not path:  # renamed: the old path and the new one follow
                _, path = next(fields), next(fields)
            is_text = added != "-"
            files.append(Change(path, int(added), int(removed), True) if is_text else Change(path))
        return cls(old, new, files)

    @property
    def changes(self) -> Changes:
        added, removed = sum(it.added for it in self.files), sum(it.removed for it in self.files)
        return Changes(files=len(self.files), added=added, removed=removed)

    async def show(self, checkout: Checkout, branch: Branch) -> File | Notice:
        if not self.files:
            return Notice(text=f"No file differs from {code(branch.base)}.")
        total = self.changes
        lines = [f"**{counted(total.files, 'file')} changed**, +{total.added} -{total.removed}"]
        lines += map(str, self.files[:_MOST_LISTED])
        if total.files > _MOST_LISTED:
            lines.append(f"- and {total.files - _MOST_LISTED:,} more")
        script = f'{_DIFF} --patch "$1" "$2" | head -c {MOST_PATCH_BYTES + 1}'
        patch = await checkout.shell(script, self.old, self.new)
        if len(patch) > MOST_PATCH_BYTES:
            patch = patch[: patch.rfind(b"\ndiff --git ") + 1 or MOST_PATCH_BYTES]
            lines.append(
                f"The patch stops at {MOST_PATCH_BYTES >> 20} MiB. `/acp pr` pushes it all."
            )
        name = f"{branch.name.rpartition('/')[2]}.diff"
        return File(name=name, base64=base64.b64encode(patch).decode(), caption="\n".join(lines))
