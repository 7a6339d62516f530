"""The files in a session's home in which its agent keeps the conversation."""

import posixpath
import stat

from threadfleet_core.settings.agents import AgentSettings
from threadfleet_workers.snapshots.folders import Folder, Found
from threadfleet_workers.snapshots.reader import ENTRY_BYTES


def find_conversation(home: Folder, agent: AgentSettings, most: int) -> Found:
    """Never the files that we write for the agent, which may hold credentials."""
    ours = set(map(posixpath.normpath, agent.files))
    waiting = [(path, home.look(path)) for path in map(posixpath.normpath, agent.state)]
    found: Found = {}
    while waiting and len(found) * ENTRY_BYTES <= most:
        path, info = waiting.pop()
        if info and path not in ours:
            found[path] = info
            if stat.S_ISDIR(info.st_mode):
                waiting += home.children(path).items()
    return found
