"""Git repositories for sessions to work on, and the people who also push to them."""

import os
import subprocess

_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Teammate" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "teammate@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, env=_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repo:
    """A bare repository at FOLDER/team/shop.git. It is empty if `files` is."""

    def __init__(self, folder, files=None):
        self.path, self._desk = folder / "team" / "shop.git", folder / "desk"
        self.path.mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main")
        git(folder, "init", "--initial-branch=main", "desk")
        files = {"README.md": "# Shop\n"} if files is None else files
        if files:
            self._push(files, "Begin", "refs/heads/main")

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files, *, to="main", on=None, message="Change something"):
        """`to` is a branch or a whole reference. A new one needs a branch to start `on`."""
        git(self._desk, "fetch", self.path, on or to)
        git(self._desk, "reset", "--hard", "FETCH_HEAD")
        return self._push(files, message, to if to.startswith("refs/") else f"refs/heads/{to}")

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def read(self, branch, path):
        return self.git("show", f"{branch}:{path}")

    def _push(self, files, message, ref):
        for name, text in files.items():
            (self._desk / name).parent.mkdir(parents=True, exist_ok=True)
            (self._desk / name).write_text(text)
        git(self._desk, "add", "--all")
        git(self._desk, "-c", "gc.auto=0", "commit", "--quiet", "-m", message)
        git(self._desk, "push", self.path, f"HEAD:{ref}")
        return git(self._desk, "rev-parse", "HEAD")
