"""What the store itself says to people and to agents."""

CONTINUE = (
    "Your previous turn was interrupted because the machine running you stopped. Check what you "
    "had already done, without repeating anything that has side effects, and then continue."
)

# Filled with the child's session, how its run ended, and its last words.
CHILD_REPORT = "The session %s that you spawned has ended its run as %s. Its last words:\n\n%s"

NOTICES = {
    "fleet_full": "⏳ Every worker is busy. This is queued and starts when one has room.",
    "no_workers": "⏳ No worker is running. This is queued and starts when one is.",
    "child_ended": "-# ↳ `%s` has ended its run as %s. Its result goes to the agent.",
    "unbound": "This conversation is no longer bound to the session. `/focus` binds it again.",
    "fresh": "Started a fresh conversation. The files are as they were.",
    "steer_injected": "-# ↪ The instruction joined the running turn, without interrupting it.",
    "steer_lost": "The worker was lost, and the last instruction may not have reached the agent.",
}
