"""The steps back through a workspace's past. Each lists what its turn found before changing it."""

import re

from threadfleet_workers.snapshots.manifest import Entry, Files, Manifest

_UNLISTED = Entry("unlisted")
# Objects are only ever added, and what the remote has is not ours to take back.
_STAYS = re.compile(r"\.git/(objects|(logs/)?refs/remotes)(/.*)?")
# Git touches these even when it only looks.
_INCIDENTAL = re.compile(r"(.*/)?\.git/(logs.*|ORIG_HEAD|packed-refs)|.+/\.git/(index|FETCH_HEAD)")


def latest_step(manifest: Manifest) -> int:
    return max(map(_step_of, manifest.undo), default=0)


def record(before: Manifest, work: Files, *, may_begin: bool, steps: int, most: int) -> Manifest:
    """Changes join the latest step, unless they matter and `may_begin` another."""
    if work is before.work:
        return before
    changed = [
        path
        for path in before.work.keys() | work.keys()
        if before.work.get(path) != work.get(path) and not _STAYS.fullmatch(path)
    ]
    step = latest_step(before) + (may_begin and not all(map(_INCIDENTAL.fullmatch, changed)))
    undo = {f"{step}/{path}": before.work.get(path, _UNLISTED) for path in changed if step}
    undo |= before.undo
    for oldest in range(max(1, step - steps + 1), step + 2):
        undo = {key: entry for key, entry in undo.items() if _step_of(key) >= oldest}
        if sum(entry.size for entry in undo.values()) <= most:
            break
    return before._replace(work=work, undo=undo)


def step_back(manifest: Manifest) -> Manifest:
    prefix = f"{latest_step(manifest)}/"
    undo, work = {}, dict(manifest.work)
    for key, entry in manifest.undo.items():
        if key.startswith(prefix):
            work[key.removeprefix(prefix)] = entry
        else:
            undo[key] = entry
    listed = {path: entry for path, entry in work.items() if entry != _UNLISTED}
    return manifest._replace(work=listed, undo=undo)


def _step_of(key: str) -> int:
    return int(key.partition("/")[0])
