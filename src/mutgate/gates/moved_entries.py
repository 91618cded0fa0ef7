"""Lets an accepted finding follow its test or function through a move, a rename or formatting."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_Key = tuple[str, str]  # a rule and a subject
_SUBJECT = re.compile(r"(([^\s:]+)::?([^\s#\[]+))(.*)", re.DOTALL)
_STYLE = re.compile(r"""[\s"'(),]""")


class _Subject(NamedTuple):
    whole_name: str
    place: str  # a module or a test file
    name: str
    detail: str  # such as a stub's body, without what formatters change


def _parts(key: _Key) -> _Subject | None:
    match = _SUBJECT.fullmatch(key[1])
    return _Subject(match[1], match[2], match[3], key[0] + _STYLE.sub("", match[4])) if match else None


def follow_entries(stale: Sequence[_Key], new: Sequence[_Key], present: Collection[str]) -> dict[_Key, _Key]:
    """Each stale entry stands for one new finding at most. The surest matches are made first."""
    moves: dict[_Key, _Key] = {}
    unmatched = {key: parts for key in new if (parts := _parts(key))}
    for kept in ("whole_name", "name", "place"):
        for old in stale:
            before = _parts(old)
            if not before or old in moves or (kept != "whole_name" and before.whole_name in present):
                continue
            for key, now in unmatched.items():
                if (getattr(now, kept), now.detail) == (getattr(before, kept), before.detail):
                    moves[old] = key
                    del unmatched[key]
                    break
    return moves
