"""A loopback Discord with a chat page, and a demo agent.

Nothing is imported here, since the demo agent has to start in milliseconds.
"""

# Not a secret. As in a real token, the first part is the bot's id in base64.
TOKEN = "MTAwMDAwMDAwMDAwMDAwMDAx.playground.not-a-real-token"
