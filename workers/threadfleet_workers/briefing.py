"""What an agent is told beside a person's words."""

from threadfleet_core.markdown import one_line
from threadfleet_core.records import Prompt, Session
from threadfleet_workers.context import Context


def introduce(prompt: Prompt) -> Prompt:
    if not prompt.speaker:
        return prompt
    reply = f", replying to {one_line(prompt.quoted)!r}" if prompt.quoted else ""
    text = f"[From {one_line(prompt.speaker)!r}{reply}]\n{prompt.text}"
    return prompt.model_copy(update={"text": text})


def brief(context: Context, session: Session, prompt: Prompt, is_first: bool) -> Prompt:
    prompt, project = introduce(prompt), context.settings.projects.get(session.project)
    if not (is_first and project and project.instructions):
        return prompt
    text = f"[Instructions for this project]\n{project.instructions}\n\n{prompt.text}"
    return prompt.model_copy(update={"text": text})
