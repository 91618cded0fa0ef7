"""Queries in strings. `code` is a string as it is written, with its quotes."""

import re
from collections.abc import Iterator

_SQL = re.compile(
    r"""(?isx) ^\w*["']+\s* (select\b.*\bfrom | select\s+\w+\( | insert\s+(or\s+\w+\s+)?into
    | (create|drop|alter)\s+(unique\s+|virtual\s+|temp\w*\s+)?(table|index|view|trigger)
    | update\s+\S+\s+set | delete\s+from | pragma\s | with\s+\w+\s+as\s*\( )"""
)
_SQL_CONDITION = re.compile(
    r"(?i)(?:\bwhere|\band)\s+([\w.]+\s*(?:(?:[<>!]?=|<>?|>|\blike\b)\s*(?:\?|%s|%\(\w+\)s|[:$]?[\w.]+(?![\w.(])|'\w*')"
    r"|\bis (?:not )?null))(?=\s+(?:and|order|group|limit|returning)\b|\s*[\"');])"
)


def is_sql(code: str) -> bool:
    return bool(_SQL.match(code))


def without_each_condition(code: str) -> Iterator[str]:
    """The condition stays in the text, so that the query takes as many parameters as before."""
    for match in _SQL_CONDITION.finditer(code):
        yield f"{code[: match.start(1)]}({match[1]} OR 1=1){code[match.end(1) :]}"
