"""Messages between the window and the worker, in which files and fits cross once and are then named by number."""

import io
import pickle
from multiprocessing.connection import Connection
from typing import Any

from longsurv.model.fit import Fit
from longsurv.model.source import Source

_BULKY = (Source, Fit)
_MESSAGES_REMEMBERED = 30


class Sender:
    """One direction of a pipe. Not for use by two threads at once."""

    def __init__(self, pipe: "Connection[Any, Any]") -> None:
        self._pipe, self._count = pipe, 0
        # Holding each object keeps its id from being reused.
        self._sent: dict[int, tuple[object, int]] = {}

    def send(self, message: object) -> None:
        self._count += 1
        new: dict[int, object] = {}

        def number(item: object) -> int | None:
            if not isinstance(item, _BULKY):
                return None
            if id(item) not in self._sent:
                new[id(item)] = item
            self._sent[id(item)] = item, self._count
            return id(item)

        pickler = type("Pickler", (pickle.Pickler,), {"persistent_id": staticmethod(number)})
        pickler(body := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(message)
        old = [key for key, (_, used) in self._sent.items() if used < self._count - _MESSAGES_REMEMBERED]
        for key in old:
            del self._sent[key]
        self._pipe.send((new, old, body.getvalue()))


class Receiver:
    def __init__(self, pipe: "Connection[Any, Any]") -> None:
        self._pipe = pipe
        self._held: dict[int, object] = {}

    def receive(self) -> Any:
        new, old, body = self._pipe.recv()
        for key in old:
            del self._held[key]
        self._held |= new
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": staticmethod(self._held.__getitem__)})
        return unpickler(io.BytesIO(body)).load()
