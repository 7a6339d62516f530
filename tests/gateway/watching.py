"""Starting a gateway, and seeing what it has queued. No worker takes the prompts away."""

import json

from tests.support.waiting import until
from threadfleet_gateway import gateway


async def start_gateway(rig, **settings):
    """Returns once it has caught up."""
    surveys = len(rig.logged("caught_up"))
    service = rig.start(gateway.serve, **settings)
    await until(lambda: service.done() or len(rig.logged("caught_up")) > surveys)
    assert not service.done(), service.exception()
    return service


def queued(rig, session):
    entries = rig.redis.xrange(f"tf:session:{session}:inbox")
    return [json.loads(fields["prompt"])["text"] for _, fields in entries]


async def has_queued(rig, session, *texts):
    await until(lambda: len(queued(rig, session)) >= len(texts), 8)
    assert queued(rig, session) == list(texts)
