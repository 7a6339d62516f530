"""Every Redis key and channel, with what removes it. Lua gets its spellings from here too."""

from enum import StrEnum


class Key(StrEnum):
    FORMAT = "format"  # permanent
    PAUSED = "paused"  # by whoever resumes dispatch
    METRICS = "metrics"  # permanent
    PROCESSES = "processes"  # gateways and projectors; expires
    NOTHING = "nothing"  # never written: commands on it probe or bypass maxmemory
    IDEM = "idem:{}"  # expires

    # Purged with the session, `store.retention` after it closes.
    SESSION = "session:{}"
    EVENTS = "session:{}:events"
    DELIVERY = "session:{}:delivery"
    OFFERS = "session:{}:offers"
    SNAPSHOT = "session:{}:snapshot"
    BLOBS = "session:{}:blobs"
    # Gone as soon as they are empty or released.
    INBOX = "session:{}:inbox"
    URGENT = "session:{}:urgent"
    STEERS = "session:{}:steers"
    LEASE = "session:{}:lease"
    OPEN_APPROVALS = "session:{}:approvals"
    DOUBTS = "session:{}:doubts"  # the destinations that it has locked
    CHILDREN = "session:{}:children"

    SPENT = "spent:{}"  # one person's, in one day; expires
    RUN = "run:{}"  # expires once ended
    APPROVAL = "approval:{}"  # expires once decided
    DECISIONS = "decisions"  # capped; expires `store.retention` after the last
    BINDING = "binding:{}"  # by unbinding
    BINDINGS = "bindings:{}"  # an account's; by unbinding
    WATERMARK = "watermark:{}"  # permanent, one for each account

    # Indexes of sessions. Closing, or for the last two purging, takes a session out.
    SESSIONS = "sessions"
    OF_USER = "sessions:user:{}"
    OF_ACCOUNT = "sessions:account:{}"
    WAITING = "sessions:waiting"
    NAMES = "sessions:names"
    UNSERVED = "sessions:unserved"
    EXPIRY = "sessions:expiry"
    CLOSED = "sessions:closed"
    HISTORY = "history"
    HISTORY_BYTES = "history:bytes"  # permanent

    SNAPSHOT_BYTES = "snapshots:bytes"  # when it is back at zero
    HEIRS = "snapshots:heirs"  # sessions to come that have a snapshot; each after an hour
    SNAPSHOT_LITTER = "snapshots:litter"  # purged sessions; once a worker has cleared the bucket

    # A worker is taken out when it leaves or its deadline passes.
    WORKERS = "workers"
    LOAD = "workers:load"
    WORKER = "worker:{}"  # also its channel
    HELD = "worker:{}:sessions"
    ACTIVATIONS = "activations"  # arq's queue
    ACTIVATION_COUNT = "activations:count"  # permanent

    READY = "ready"  # also the projectors' channel
    DELIVERING = "delivering"
    LAST_CLAIM = "claim:{}"  # a projector's; expires
    DESTINATION = "destination:{}"  # expires, unless a send is in doubt
    BUDGET = "budget:{}"  # expires

    def under(self, prefix: str, *parts: str) -> str:
        return f"{prefix}:{self.format(*parts)}"
