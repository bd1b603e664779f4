"""Matching video ids: ActivityNet's annotations put `v_` before them, and many copies do not."""

from collections import Counter
from collections.abc import Collection, Iterable

PREFIX = "v_"


def match_ids(wanted: Iterable[str], available: Collection[str]) -> dict[str, str]:
    """Map wanted ids, in their order, to available ones. Ids without one sure match are left out."""
    wanted_ids = dict.fromkeys(wanted)
    available_ids = set(available)
    unclaimed = available_ids.difference(wanted_ids)
    # Some YouTube ids themselves begin with the prefix, so both directions are tried for every id.
    candidates = {
        name: [name] if name in available_ids else [*unclaimed & {PREFIX + name, name.removeprefix(PREFIX)}]
        for name in wanted_ids
    }
    claims = Counter(match for matches in candidates.values() for match in matches)
    return {
        name: matches[0]
        for name, matches in candidates.items()
        if len(matches) == 1 and claims[matches[0]] == 1
    }
