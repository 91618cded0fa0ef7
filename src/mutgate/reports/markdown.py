"""A gate's result for a pull request's comment or a step summary."""

import re
from collections.abc import Iterable

from mutgate.gates.findings import Finding, GateResult
from mutgate.reports.folding import folded
from mutgate.reports.parts import Cell, gravest_first, grid, short_diff, title
from mutgate.reports.terminal import inert, one_line
from mutgate.wording import counted

COMMENT_BYTES = 65_536
_ROOM_FOR_NOTICES = 300
_LONGEST_TEXT = 4000
_TOKEN = re.compile(r"`([^`]+)`(?=[,.;:)]*(?!\S))|\S+")
_PLAIN_WORD = re.compile(r"""[("]*(?:[A-Za-z][A-Za-z']*(?:[-/][A-Za-z]+)*|[\d./]*\d%?|-?>)[,.;:)"?]*""")


def markdown(result: GateResult, limit: int = COMMENT_BYTES) -> str:
    """At most `limit` bytes. What does not fit is counted, and the gravest findings are kept."""
    result = folded(result)
    top = f"## {title(result)}\n\n{_prose(result.summary)}\n"
    room = limit - len(top.encode()) - _ROOM_FOR_NOTICES
    table = ""
    if result.table and result.table.rows:
        heading, *rows = grid(result.table)
        rule = "|".join("--:" if cell.is_number else ":--" for cell in heading)
        rows.sort(key=lambda row: not any(cell.is_over for cell in row))
        lines = _fitting([f"\n{_row(heading)}|{rule}|\n", *map(_row, rows)], room // 3)
        table = "".join(lines) + _notice(len(rows) - len(lines[1:]), "row")
    findings = _fitting(map(_finding, gravest_first(result)), room - len(table.encode()))
    return top + table + "".join(findings) + _notice(len(result.findings) - len(findings), "finding")


def _fitting(blocks: Iterable[str], room: int) -> list[str]:
    kept = []
    for block in blocks:
        room -= len(block.encode())
        if room < 0:
            break
        kept.append(block)
    return kept


def _notice(count: int, what: str) -> str:
    left_out = counted(count, f"more {what} does", f"more {what}s do")
    return f"\n*{left_out} not fit here. `--format html` and `--format text` show all.*\n" if count else ""


def _row(cells: list[Cell]) -> str:
    texts = (f"**{_prose(cell.text)}**" if cell.is_over else _prose(cell.text) for cell in cells)
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |\n"


def _finding(finding: Finding) -> str:
    place = f"{_code(one_line(finding.place))} " if finding.place else ""
    parts = [f"**{finding.level.capitalize()}** {place}{_prose(finding.message)}"]
    if finding.diff:
        parts.append(_block("\n".join(short_diff(finding.diff)), "diff"))
    if finding.detail:
        parts.append(_block(finding.detail.replace("\r\n", "\n").rstrip(), "text"))
    if finding.remedy:
        parts.append(_prose(finding.remedy))
    return "".join(f"\n{part}\n" for part in parts)


def _prose(text: str) -> str:
    """Anything but a plain word is set as code: a backslash would not stop a mention or a link."""
    return _TOKEN.sub(_token, one_line(_cut(text)).strip())


def _token(match: re.Match[str]) -> str:
    if match[1] or _PLAIN_WORD.fullmatch(match[0]):
        return _code(match[1]) if match[1] else match[0].replace(">", "&gt;")
    word = match[0].rstrip(",.;") or match[0]
    return _code(word) + match[0][len(word) :]


def _code(text: str) -> str:
    fence, space = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}"


def _block(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{inert(_cut(text))}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str) -> str:
    return f"{text[:_LONGEST_TEXT]} ..." if text[_LONGEST_TEXT:] else text
