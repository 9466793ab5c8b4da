"""How long work tells whoever is waiting how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    text: str
    fraction: float | None = None


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


def report(text: str, fraction: float | None = None) -> None:
    if listener := _listener.get():
        listener(Progress(text, fraction))


def time_left(elapsed: float, fraction: float) -> str:
    if fraction < 0.02 or elapsed < 0.5:
        return "estimating the time"
    seconds = elapsed * (1 - fraction) / fraction
    return f"about {seconds / 60:.0f} min left" if seconds > 100 else f"about {max(seconds, 1):.0f} s left"


@contextmanager
def listening(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
