"""A thread as people would see it, which checks each promise that rendering makes to delivery."""

from threadfleet_core.events import Event
from threadfleet_core.settings.stream import StreamSettings
from threadfleet_projector.rendering import Post, RenderState, render

ASKER, OTHER = "100000000000000002", "100000000000000003"
START = 1_800_000_000


class View:
    def __init__(self, **settings):
        self.settings = StreamSettings(**settings)
        self.state = RenderState()
        self.messages = {}
        self.seconds = 0
        self.largest_state = 0
        self._events = 0

    def event(self, payload, run="r1", to="thread"):
        self._events += 1
        return Event(f"{int((START + self.seconds) * 1000)}-{self._events}", payload, to, run)

    def send(self, *payloads, run="r1", to="thread"):
        return self.apply([self.event(payload, run, to) for payload in payloads])

    def apply(self, events):
        posts = render(self.state, events, session="s1", settings=self.settings)
        stored = self.state.model_dump_json()
        self.largest_state = max(self.largest_state, len(stored))
        self.state = RenderState.model_validate_json(stored)
        assert len({post.key for post in posts}) == len(posts)
        for post in posts:
            assert Post.model_validate_json(post.model_dump_json()) == post
            assert post.body.content.strip()
            assert len(post.body.content) <= 2000
            assert post.final or not post.body.files
            if earlier := self.messages.get(post.key):
                assert not earlier.final
                assert (earlier.to, earlier.from_agent) == (post.to, post.from_agent)
            self.messages[post.key] = post
        return posts

    def posts(self, to="thread"):
        return [post for post in self.messages.values() if post.to == to]

    def texts(self, to="thread"):
        return [post.body.content for post in self.posts(to)]


def buttons(post):
    rows = post.body.components
    return {button["label"]: button["custom_id"] for row in rows for button in row["components"]}
