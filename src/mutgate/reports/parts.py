"""The parts of a gate's result that look alike in every format."""

import os
from dataclasses import dataclass

from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.wording import counted

_CEILING = "ceiling"
_MOST_DIFF_LINES = 10
# Commands that measure or list, and so neither pass nor fail.
_NOT_GATES = ("run", "scopes", "plan", "init")


@dataclass(frozen=True)
class Cell:
    text: str
    is_number: bool = False
    is_zero: bool = False
    is_over: bool = False


def has_status(result: GateResult) -> bool:
    return result.gate not in _NOT_GATES or bool(result.exit_code)


def title(result: GateResult) -> str:
    return f"mutgate {result.gate} {result.status}" if has_status(result) else f"mutgate {result.gate}"


def gravest_first(result: GateResult) -> list[Finding]:
    """For where not all may fit. What is about the whole result, such as its being stale, comes first."""
    return sorted(result.findings, key=lambda each: (list(Level).index(each.level), bool(each.path)))


def column_names(table: Table) -> list[str]:
    """A column called `ceiling` belongs to the one before it."""
    pairs = zip(("", *table.columns), table.columns, strict=False)
    return [f"{before} {name}" if name == _CEILING else name for before, name in pairs]


def grid(table: Table) -> list[list[Cell]]:
    """The heading, then the rows, each count in one cell with its ceiling."""
    heading: list[str] = []
    rows: list[list[Cell]] = [[] for _ in table.rows]
    for index, name in enumerate(table.columns):
        is_ceiling = name == _CEILING and index > 0
        heading.append(f"{heading.pop()}/{name}" if is_ceiling else name)
        for cells, row in zip(rows, table.rows, strict=True):
            value = row[index]
            if is_ceiling:
                count, ceiling = int(row[index - 1]), int(value)
                cells[-1] = Cell(f"{count}/{ceiling}", True, count == ceiling == 0, count > ceiling)
            elif isinstance(value, str):
                cells.append(Cell(value, is_over=name == "status" and value in ("under", "failed")))
            else:
                cells.append(
                    Cell(f"{value:.2f}" if isinstance(value, float) else str(value), True, value == 0)
                )
    names = [Cell(name, any(row[index].is_number for row in rows)) for index, name in enumerate(heading)]
    return [names, *rows]


def short_diff(diff: str, most: int | None = _MOST_DIFF_LINES) -> list[str]:
    """Without the indentation that all its lines share."""
    lines = diff.split("\n") if diff else []
    indents = [line[1 : len(line) - len(line[1:].lstrip())] for line in lines if line[1:].strip()]
    shared = len(os.path.commonprefix(indents))
    more = [f"... and {counted(len(lines) - most, 'more line')}"] if most and len(lines) > most else []
    return [*(f"{line[:1]} {line[1 + shared :]}".rstrip() for line in lines[:most]), *more]
