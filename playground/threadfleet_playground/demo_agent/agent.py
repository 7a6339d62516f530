"""The ACP methods."""

from . import script
from .peer import INVALID_REQUEST, NOT_FOUND, Json, Later, Method, Peer, RpcError
from .session import Session
from .turn import Cancelled, Turn, send_update


class Agent:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._sessions: dict[str, Session] = {}
        self._turns: dict[str, Turn] = {}
        self.methods: dict[str, Method] = {
            "initialize": self._initialize,
            "session/new": self._new,
            "session/load": self._load,
            "session/resume": self._resume,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_config_option,
        }

    def stop(self) -> None:
        """Cancel the running turns. The process exits once their threads have saved them."""
        for turn in list(self._turns.values()):
            turn.cancel()

    def _initialize(self, _: Json) -> Json:
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "demo-agent", "title": "Demo agent (scripted)", "version": "1"},
            "agentCapabilities": {"loadSession": True, "sessionCapabilities": {"resume": {}}},
            "authMethods": [],
        }

    def _new(self, params: Json) -> Json:
        session = Session.create(params["cwd"])
        self._sessions[session.id] = session
        return {"sessionId": session.id, **session.describe()}

    def _resume(self, params: Json) -> Json:
        session = Session.load(params["sessionId"], params["cwd"])
        self._sessions[session.id] = session
        return session.describe()

    def _load(self, params: Json) -> Json:
        description, session = self._resume(params), self._session(params)
        for turn in session.turns:
            for kind, key in (("user_message_chunk", "prompt"), ("agent_message_chunk", "answer")):
                send_update(self._peer, session, kind, content={"type": "text", "text": turn[key]})
        return description

    def _prompt(self, params: Json) -> Later:
        session = self._session(params)
        if session.id in self._turns:
            raise RpcError(INVALID_REQUEST, "A turn is already running in this session.")
        prompt = "\n".join(block["text"] for block in params["prompt"] if block["type"] == "text")
        # Registered before the next line is read, so that a cancel on its heels finds it.
        turn = self._turns[session.id] = Turn(self._peer, session, prompt)
        return lambda: self._run(turn)

    def _run(self, turn: Turn) -> Json:
        try:
            script.perform(turn)
            return {"stopReason": "end_turn"}
        except Cancelled:
            return {"stopReason": "cancelled"}
        finally:
            turn.session.turns.append({"prompt": turn.prompt, "answer": "\n\n".join(turn.said)})
            del self._turns[turn.session.id]
            turn.session.save()

    def _cancel(self, params: Json) -> Json:
        if turn := self._turns.get(params["sessionId"]):
            turn.cancel()
        return {}

    def _set_mode(self, params: Json) -> Json:
        self._session(params).choose("mode", params["modeId"])
        return {}

    def _set_config_option(self, params: Json) -> Json:
        session = self._session(params)
        session.choose(params["configId"], params["value"])
        return {"configOptions": session.config_options()}

    def _session(self, params: Json) -> Session:
        if params["sessionId"] not in self._sessions:
            raise RpcError(NOT_FOUND, f"No open session {params['sessionId']}")
        return self._sessions[params["sessionId"]]
