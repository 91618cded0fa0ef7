"""Edits to strings that are logic: an f-string's text, a pattern's limits and a query's conditions."""

import re
from collections.abc import Iterator

import libcst as cst

from mutgate.mutants.noise.names import last_name
from mutgate.mutants.outline import Place

_SQL = re.compile(
    r"""(?isx) ^\w*["']+\s* (select\b.*\bfrom | select\s+\w+\( | insert\s+(or\s+\w+\s+)?into
    | (create|drop|alter)\s+(unique\s+|virtual\s+|temp\w*\s+)?(table|index|view|trigger)
    | update\s+\S+\s+set | delete\s+from | pragma\s | with\s+\w+\s+as\s*\( )"""
)
_SQL_CONDITION = re.compile(
    r"(?i)(?:\bwhere|\band)\s+([\w.]+\s*(?:(?:[<>!]?=|<>?|>|\blike\b)\s*(?:\?|%s|%\(\w+\)s|[:$]?[\w.]+(?![\w.(])|'\w*')"
    r"|\bis (?:not )?null))(?=\s+(?:and|order|group|limit|returning)\b|\s*[\"');])"
)
_PATTERN_USERS = ("compile", "match", "fullmatch", "search", "sub", "split", "findall", "finditer")
_COUNT = re.compile(r"(?<!\\)\{(\d+)(,(\d*))?\}")
_END = re.compile(r"""(?:(?<!\\)\$|\\Z)(?=["']+$)""")
_START = re.compile(r"""^(\w*["']+)(?:\^|\\A)""")
_MOST_COUNTS = 2


def is_sql(code: str) -> bool:
    """`code` is a string as it is written, with its quotes."""
    return bool(_SQL.match(code))


def changes(place: Place, code: str) -> Iterator[tuple[str, str]]:
    """Each operator's name, with the string as it would then be written."""
    if isinstance(place.parent_node, cst.Expr):  # a docstring
        return
    if is_sql(code):
        for match in _SQL_CONDITION.finditer(code):
            yield "sql.condition", f"{code[: match.start(1)]}({match[1]} OR 1=1){code[match.end(1) :]}"
    elif isinstance(place.node, cst.FormattedString):
        yield from _marked_text(place.node, code)
    elif function := _pattern_user(place):
        yield from (("pattern.limit", each) for each in _looser_patterns(code, function))


def _marked_text(node: cst.FormattedString, code: str) -> Iterator[tuple[str, str]]:
    texts = (each.value for each in node.parts if isinstance(each, cst.FormattedStringText))
    if any(text.strip() for text in texts):
        yield "fstring.text", f"{node.start}XX{code[len(node.start) :]}"


def _pattern_user(place: Place) -> str:
    call = place.parent.parent_node if place.parent else None
    match call:
        case cst.Call(func=cst.Attribute(value=cst.Name("re" | "regex")), args=[first, *_]):
            return last_name(call.func) * (
                first.value is place.node and last_name(call.func) in _PATTERN_USERS
            )
    return ""


def _looser_patterns(code: str, function: str) -> Iterator[str]:
    """Each takes some text that the pattern refuses. An anchor that the function implies is left alone."""
    for match in list(_COUNT.finditer(code))[:_MOST_COUNTS]:
        least, most = int(match[1]), match[3] if match[2] else match[1]
        counts = [f"{least - 1},{most}"] * bool(least) + ([f"{least},{int(most) + 1}"] if most else [])
        yield from (f"{code[: match.start()]}{{{each}}}{code[match.end() :]}" for each in counts)
    if function != "fullmatch" and _END.search(code):
        yield _END.sub("", code)
    if function not in ("compile", "match", "fullmatch") and _START.match(code):
        yield _START.sub(r"\1", code)
