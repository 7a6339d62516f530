"""Which message each of a session's events belongs to.

Keys come from event ids, so they are unique in a session and the same on a replay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict

from threadfleet_core.buttons import Button
from threadfleet_core.events import (
    Bound,
    Closed,
    Done,
    Error,
    Event,
    File,
    Notice,
    PermissionDecided,
    PermissionRequest,
    RunStarted,
    Status,
    TextDelta,
    ToolCall,
)
from threadfleet_core.settings.stream import StreamSettings
from threadfleet_projector.rendering import announcements, endings, questions
from threadfleet_projector.rendering.answers import Answer, Writer
from threadfleet_projector.rendering.permissions import Prompt, ask
from threadfleet_projector.rendering.posts import (
    Body,
    Outbox,
    Post,
    Style,
    add_post,
    button,
    button_rows,
    mention,
)


@dataclass(slots=True)
class Turn:
    run: str
    requester: str
    started_at: float
    answer: Answer


class RenderState(BaseModel):
    """All that later events need to know of earlier ones."""

    model_config = ConfigDict(defer_build=True)

    turn: Turn | None = None
    background: Answer | None = None  # output that belongs to no running run
    prompts: dict[str, Prompt] = {}  # undecided, by request id

    @property
    def typing_in(self) -> str:
        """The conversation in which the agent is at work, or ""."""
        turn = self.turn
        if not turn or any(prompt.run == turn.run for prompt in self.prompts.values()):
            return ""
        return turn.answer.to


def render(
    state: RenderState, events: Sequence[Event], *, session: str, settings: StreamSettings
) -> list[Post]:
    """Advance `state` by `events`, and return at most one Post for each message they change."""
    thread = _Thread(state, session, settings, {})
    for event in events:
        if to := event.to or thread.open_in(event):
            thread.apply(event if event.to else replace(event, to=to))
    thread.show()
    return [thread.with_stop_button(post) for post in thread.outbox.values()]


@dataclass(slots=True)
class _Thread:
    state: RenderState
    session: str
    settings: StreamSettings
    outbox: Outbox

    def open_in(self, event: Event) -> str:
        """A child without a thread shows nothing, but ends an answer that it began in one."""
        if turn := self._turn_of(event):
            return turn.answer.to
        return self.state.background.to if self.state.background and not event.run else ""

    def apply(self, event: Event) -> None:
        match payload := event.payload:
            case TextDelta():
                self._writer_for(event).text(payload)
            case ToolCall():
                self._writer_for(event).tool(payload)
            case Status(tag="plan"):
                self._writer_for(event).plan(payload, key=event.id)
            case Status() if self.settings.shows(payload.tag):
                self._writer_for(event).status(payload)
            case RunStarted():
                self._close_answers()
                self.state.turn = Turn(
                    event.run, payload.requester, event.at, Answer(event.id, event.to)
                )
            case PermissionRequest():
                self._ask(event, payload)
            case PermissionDecided():
                self._decide(payload)
            case Done():
                self._done(event, payload)
            case Error():
                self._fail(event, payload)
            case File():
                self._interrupt(event)
                self._announce(event, announcements.file(payload))
            case Notice():
                self._announce(event, *announcements.notice(payload.text, self.settings.chunk_size))
            case Bound():
                self._announce(event, announcements.bound(payload))
                if self.state.turn and self.state.turn.answer.to != event.to:
                    self._writer(self.state.turn.answer).move(event.to)
            case Closed():
                self._close_answers()
                self._withdraw(list(self.state.prompts))
                self._announce(event, announcements.closed(payload, self.session))

    def show(self) -> None:
        for writer in self._writers():
            writer.show()

    def with_stop_button(self, post: Post) -> Post:
        """On the running turn's open message. Its last edit takes the button away."""
        turn = self.state.turn
        if post.final or not turn or not post.key.startswith(f"{turn.answer.name}."):
            return post
        stop = button("Stop", Style.SECONDARY, Button("stop", self.session, turn.run))
        body = Body(content=post.body.content, components=button_rows([stop]))
        return post.model_copy(update={"body": body})

    def _writer(self, answer: Answer) -> Writer:
        return Writer(answer, self.settings, self.outbox)

    def _writers(self) -> list[Writer]:
        turn = self.state.turn
        answers = (turn.answer if turn else None, self.state.background)
        return [self._writer(answer) for answer in answers if answer]

    def _turn_of(self, event: Event) -> Turn | None:
        turn = self.state.turn
        return turn if turn and turn.run == event.run else None

    def _writer_for(self, event: Event) -> Writer:
        """The writer of the answer that `event` adds to, moved to where the event goes."""
        if turn := self._turn_of(event):
            answer = turn.answer
        else:
            answer = self.state.background = self.state.background or Answer(event.id, event.to)
        if self.state.turn and self.state.background:
            self.show()  # two answers are open: create their messages in the events' order
        writer = self._writer(answer)
        if answer.to != event.to:
            writer.move(event.to)
        return writer

    def _interrupt(self, event: Event) -> None:
        if self._turn_of(event) or self.state.background:
            self._writer_for(event).interrupt()

    def _make_way(self, to: str) -> None:
        self.show()
        for writer in self._writers():
            if writer.answer.to == to:
                writer.make_way()

    def _announce(self, event: Event, *bodies: Body) -> None:
        for number, body in enumerate(bodies):
            self._make_way(event.to)
            add_post(
                self.outbox, Post(key=f"{event.id}+{number}", to=event.to, body=body, final=True)
            )

    def _absent_requester(self, event: Event) -> tuple[str, ...]:
        """Whom to notify: the requester, once the turn is long enough for them to have left."""
        turn, patience = self._turn_of(event), self.settings.notify_after
        if not turn or not turn.requester.isdecimal() or patience is None:
            return ()
        return (turn.requester,) if event.at - turn.started_at > patience else ()

    def _ask(self, event: Event, request: PermissionRequest) -> None:
        self._withdraw([request.id])
        self._interrupt(event)
        notify = self._absent_requester(event)
        if request.form:
            asking = questions.ask(request, request.form, self.session, notify)
        else:
            asking = ask(request, self.session, notify)
        self._announce(event, *asking.before)
        self._make_way(event.to)
        add_post(self.outbox, Post(key=event.id, to=event.to, body=asking.body))
        self.state.prompts[request.id] = Prompt(event.id, event.to, event.run, asking.subject)

    def _decide(self, decision: PermissionDecided) -> None:
        if prompt := self.state.prompts.pop(decision.id, None):
            body = prompt.decided(decision)
            add_post(self.outbox, Post(key=prompt.key, to=prompt.to, body=body, final=True))

    def _withdraw(self, request_ids: list[str]) -> None:
        for request_id in request_ids:
            self._decide(PermissionDecided(id=request_id, outcome="withdrawn"))

    def _done(self, event: Event, done: Done) -> None:
        turn = self._turn_of(event)
        if not event.run:
            self._close_background()
        elif not turn:
            self._announce(event, Body(content=f"-# {endings.unstarted_outcome(done)}"))
        else:
            outcome = endings.outcome(done, event.at - turn.started_at)
            is_quiet = endings.continues(done) or done.by == turn.requester
            notify = () if is_quiet else self._absent_requester(event)
            self._writer_for(event)
            if notify or done.changes:
                self._close_turn()
                content = f"{mention(turn.requester)} {outcome}" if notify else f"-# {outcome}"
                buttons = endings.review_buttons(done, self.session, event.run)
                self._announce(event, Body(content=content, components=buttons, notify=notify))
            elif not self._close_turn(footer=f"-# {outcome}"):
                self._announce(event, Body(content=f"-# {outcome}"))

    def _fail(self, event: Event, error: Error) -> None:
        notify = self._absent_requester(event)
        if self._turn_of(event):
            self._writer_for(event)
            self._close_turn()
        elif not event.run:
            self._close_background()
        body = Body(
            content=" ".join([*map(mention, notify), endings.failure_text(error)]),
            components=endings.failure_buttons(error, self.session, event.run or event.id),
            notify=notify,
        )
        self._announce(event, body)

    def _close_turn(self, footer: str = "") -> bool:
        """True if the turn's last message took `footer`."""
        turn = self.state.turn
        if not turn:
            return False
        self.show()
        self.state.turn = None
        prompts = self.state.prompts.items()
        self._withdraw([request_id for request_id, prompt in prompts if prompt.run == turn.run])
        return self._writer(turn.answer).finish(footer)

    def _close_background(self) -> None:
        if answer := self.state.background:
            self.show()
            self.state.background = None
            self._writer(answer).finish()

    def _close_answers(self) -> None:
        self._close_turn()
        self._close_background()
