"""How long work tells its caller how far it is. The library itself never prints."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with what is being done, how much of it is done, and how much there is."""


def silent(stage: str, done: float, total: float) -> None:
    pass
