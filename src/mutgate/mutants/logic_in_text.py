"""Edits to strings that are logic: an f-string's text, a pattern's limits and a query's conditions."""

import re
from collections.abc import Iterator

import libcst as cst

from mutgate.mutants.noise.names import last_name
from mutgate.mutants.places import Place
from mutgate.mutants.sql import is_sql, without_each_condition

_PATTERN_USERS = ("compile", "match", "fullmatch", "search", "sub", "split", "findall", "finditer")
_COUNT = re.compile(r"(?<!\\)\{(\d+)(,(\d*))?\}")
_END = re.compile(r"""(?:(?<!\\)\$|\\Z)(?=["']+$)""")
_START = re.compile(r"""^(\w*["']+)(?:\^|\\A)""")
_MOST_COUNTS = 2


def changes(place: Place, code: str) -> Iterator[tuple[str, str]]:
    """Each operator's name, with the string as it would then be written."""
    if isinstance(place.parent_node, cst.Expr):  # a docstring
        return
    if is_sql(code):
        yield from (("sql.condition", each) for each in without_each_condition(code))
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
