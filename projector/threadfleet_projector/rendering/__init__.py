"""Events in, messages out. Nothing here reads a clock, Redis or Discord."""

from threadfleet_projector.rendering.announcements import starter
from threadfleet_projector.rendering.endings import failure_text
from threadfleet_projector.rendering.posts import Attachment, Body, Post
from threadfleet_projector.rendering.thread import RenderState, render

__all__ = ["Attachment", "Body", "Post", "RenderState", "failure_text", "render", "starter"]
