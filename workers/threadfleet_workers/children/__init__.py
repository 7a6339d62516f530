"""Agents that spawn agents. A spawn returns at once and its result comes back as a prompt, so a
parent never holds a slot to wait for its child.
"""
