"""Failures that the user can mend, which the command line prints without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Its message names the cause and the remedy."""


def unknown(kind: str, name: str, known: Collection[str], most: int = 30) -> str:
    """Say that `name` is no known `kind`, with the nearest name or else the allowed ones."""
    if nearest := get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; allowed: {listing(known, most) or 'none'}"


def listing(items: Iterable[str], most: int = 10) -> str:
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
