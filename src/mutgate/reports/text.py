"""A gate's result for a terminal."""

import os
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.reports.terminal import inert

_STYLES = {
    Level.FAILURE: "bold red",
    Level.UNCHECKED: "bold magenta",
    Level.WARNING: "yellow",
    Level.NOTE: "cyan",
}
_STATUS_STYLES = ("bold green", "bold red", "bold magenta")
_MOST_DIFF_LINES = 10
# Commands that measure or list, and so neither pass nor fail.
_NOT_GATES = ("run", "scopes", "plan")


def print_gate(console: Console, result: GateResult) -> None:
    if result.table and result.table.rows:
        console.print(_table(result.table))
        console.print()
    for finding in result.findings:
        for line in _finding_lines(finding):
            console.print(line, soft_wrap=True)
    if result.findings:
        console.print()
    is_gate = result.gate not in _NOT_GATES or result.exit_code
    status = f"{result.gate} {result.status}: " if is_gate else ""
    console.print(
        Text.assemble((status, _STATUS_STYLES[result.exit_code]), inert(result.summary)), soft_wrap=True
    )


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, example in zip(table.columns, table.rows[0], strict=True):
        drawn.add_column(
            Text(column), justify="left" if isinstance(example, str) else "right", overflow="fold"
        )
    for row in table.rows:
        drawn.add_row(*(Text(inert(str(cell)), "dim" if cell == 0 else "") for cell in row))
    return drawn


def _finding_lines(finding: Finding) -> Iterator[Text]:
    place = f"{inert(finding.place)}: " if finding.place else ""
    is_mutant = finding.diff and finding.level is Level.WARNING
    label = "" if is_mutant else f"{finding.level} [{finding.rule}] "
    yield Text.assemble((place, "bold"), (label, _STYLES[finding.level]), inert(finding.message))
    yield from diff_lines(finding.diff, _MOST_DIFF_LINES)
    for line in finding.detail.splitlines():
        yield Text(f"    {inert(line)}", "dim")
    if finding.remedy:
        yield Text(f"    {inert(finding.remedy)}")


def diff_lines(diff: str, most: int | None = None) -> Iterator[Text]:
    """Without the indentation that all its lines share."""
    lines = diff.split("\n") if diff else []
    indents = [line[1 : len(line) - len(line[1:].lstrip())] for line in lines if line[1:].strip()]
    shared = len(os.path.commonprefix(indents))
    for line in lines[:most]:
        style = {"-": "red", "+": "green"}.get(line[:1], "")
        yield Text(f"    {line[:1]} {inert(line[1 + shared :])}".rstrip(), style)
    if most and len(lines) > most:
        yield Text(f"    ... and {len(lines) - most} more lines", "dim")
