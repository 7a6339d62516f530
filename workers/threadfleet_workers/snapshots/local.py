"""What a worker knows about its own copy of a session."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

_ASIDE = "unsaved-work-"


class LocalCopy:
    """Its records lie in the session's folder, beside the parts that the agent can reach."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._fence, self._unsaved = folder / "fence", folder / "unsaved"
        self._handle: int | None = None

    def hold(self, *, alone: bool = False) -> bool:
        """Actors share a folder, since one may be frozen. Whoever clears it must be alone."""
        if self._handle is not None:
            return True
        with suppress(BlockingIOError, FileNotFoundError):
            self._handle = os.open(self._folder, os.O_RDONLY)
            fcntl.flock(self._handle, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(self._handle), self._folder.stat()):
                return True
        self.release()
        return False

    def release(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None

    @property
    def fence(self) -> int:
        """Of the last lease that worked here. -1 if the files are not whole."""
        try:
            return int(self._fence.read_text())
        except (FileNotFoundError, ValueError):
            return -1

    def claim(self, fence: int) -> None:
        draft = self._fence.with_suffix(".draft")
        draft.write_text(str(fence))
        draft.replace(self._fence)

    def disown(self) -> None:
        self._fence.unlink(missing_ok=True)

    @property
    def is_unsaved(self) -> bool:
        return self._unsaved.exists()

    def mark(self, *, unsaved: bool) -> None:
        if unsaved:
            self._unsaved.touch()
        else:
            self._unsaved.unlink(missing_ok=True)

    def set_aside(self, work: Path, fence: int) -> Path:
        place = work.rename(self._folder / f"{_ASIDE}{fence}")
        self.mark(unsaved=False)
        return place

    @property
    def is_only_copy(self) -> bool:
        return self.is_unsaved or any(self._folder.glob(f"{_ASIDE}*"))
