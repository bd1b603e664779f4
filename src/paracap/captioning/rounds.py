"""Which events a language model writes together, and when. A round takes the next event of some passages.

The plan does not depend on how long anything takes, so neither do the sentences.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Event = TypeVar("Event")

_CHOICE = 3  # rounds' worth of passages to choose from; the rest wait, so that sentences come in order


def plan_rounds(
    passages: Iterable[Sequence[Event]], size: int, lanes: int
) -> Iterator[tuple[int, list[Event]]]:
    """Each round with its lane. Lanes can be written side by side, since a passage keeps to one."""
    shares: list[list[Sequence[Event]]] = [[] for _ in range(lanes)]
    loads = [0] * lanes
    for passage in passages:
        lane = loads.index(min(loads))
        shares[lane].append(passage)
        loads[lane] += len(passage)
    plans = (_rounds(share, size, lane) for lane, share in enumerate(shares))
    return ((lane, events) for _, lane, events in heapq.merge(*plans))


def _rounds(passages: list[Sequence[Event]], size: int, lane: int) -> Iterator[tuple[int, int, list[Event]]]:
    """With the number of events before each."""
    waiting, done = map(deque, passages), 0
    nearest: list[deque[Event]] = []
    while nearest := [*filter(None, nearest), *islice(waiting, _CHOICE * size - sum(map(bool, nearest)))]:
        # A round costs much the same however few events it has, so long passages must not be left over.
        events = [passage.popleft() for passage in heapq.nlargest(size, nearest, len)]
        yield done, lane, events
        done += len(events)
