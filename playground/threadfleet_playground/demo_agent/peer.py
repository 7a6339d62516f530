"""JSON-RPC, one message a line."""

import itertools
import json
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

Json = dict[str, Any]
Later = Callable[[], Json]
Method = Callable[[Json], Json | Later]
"""Returns its result, or else slow work that will; that runs on a thread of its own."""

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR, NOT_FOUND = -32602, -32603, -32002


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Peer:
    def __init__(self, output: IO[bytes]) -> None:
        self._output = output
        self._writing = threading.Lock()
        self._ids = itertools.count()
        self._waiting: dict[int, Callable[[Json], None]] = {}

    def serve(self, lines: Iterable[bytes], methods: Mapping[str, Method]) -> None:
        """Return when the input ends."""
        for line in filter(bytes.strip, lines):
            try:
                frame = json.loads(line)
            except ValueError:
                frame = None
            if not isinstance(frame, dict):
                self._send(id=None, error={"code": PARSE_ERROR, "message": "Not a JSON object."})
            elif "method" in frame:
                self._dispatch(frame, methods)
            elif on_answer := self._waiting.pop(frame.get("id", -1), None):
                on_answer(frame.get("result") or {})

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, params: Json, on_answer: Callable[[Json], None]) -> None:
        request_id = next(self._ids)
        self._waiting[request_id] = on_answer
        self._send(id=request_id, method=method, params=params)

    def _dispatch(self, frame: Json, methods: Mapping[str, Method]) -> None:
        def call() -> Json | Later:
            if frame["method"] not in methods:
                raise RpcError(METHOD_NOT_FOUND, f"Method not found: {frame['method']}")
            return methods[frame["method"]](frame.get("params") or {})

        self._answer(frame, call)

    def _answer(self, frame: Json, work: Callable[[], Json | Later]) -> None:
        reply: Json
        try:
            result = work()
            if callable(result):
                threading.Thread(target=self._answer, args=(frame, result)).start()
                return
            reply = {"result": result}
        except RpcError as error:
            reply = {"error": {"code": error.code, "message": str(error)}}
        except (KeyError, TypeError) as error:
            reply = {"error": {"code": INVALID_PARAMS, "message": f"Invalid params: {error!r}"}}
        except Exception as error:  # A request left unanswered would hang the client.
            reply = {"error": {"code": INTERNAL_ERROR, "message": repr(error)}}
        if "id" in frame:
            self._send(id=frame["id"], **reply)

    def _send(self, **frame: Any) -> None:
        line = json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n"
        with self._writing:
            self._output.write(line)
            self._output.flush()
