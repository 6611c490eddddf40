"""The differences between two sets of parameters, whatever keys either has."""

from typing import Any, NamedTuple

ABSENT = object()


class Change(NamedTuple):
    key: str
    before: Any
    after: Any


def changes(before: Any, after: Any, at: str = "") -> list[Change]:
    """A block that is new or gone counts as one change."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return [] if before == after else [Change(at, before, after)]
    return [
        change
        for key in after | before
        for change in changes(
            before.get(key, ABSENT), after.get(key, ABSENT), f"{at}.{key}".removeprefix(".")
        )
    ]


def value_at(params: Any, path: str) -> Any:
    for key in path.split("."):
        params = params.get(key, ABSENT) if isinstance(params, dict) else ABSENT
    return params
