"""A gate's result for a terminal."""

from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.reports.folding import folded
from mutgate.reports.parts import Cell, grid, has_status, short_diff
from mutgate.reports.terminal import inert, one_line
from mutgate.results.verdict import Verdict

_STYLES = {
    Level.FAILURE: "bold red",
    Level.UNCHECKED: "bold magenta",
    Level.WARNING: "yellow",
    Level.NOTE: "cyan",
}
_STATUS_STYLES = ("bold green", "bold red", "bold magenta")
_GAP = Text("  ")


def print_gate(console: Console, result: GateResult) -> None:
    print_lines(console, _gate_lines(result, console.width))


def print_lines(console: Console, lines: Iterable[Text]) -> None:
    """Never wrapped, so that a path or a command can be copied whole."""
    if console.color_system:
        console.print(Text("\n").join(lines), soft_wrap=True)
    else:  # rich takes seconds over the lines of a large run
        console.file.write("".join(f"{line.plain}\n" for line in lines))
        console.file.flush()


def _gate_lines(result: GateResult, width: int) -> Iterator[Text]:
    if result.table and result.table.rows:
        yield from _table_lines(grid(result.table), width)
        yield Text()
    for finding in folded(result).findings:
        yield from _finding_lines(finding)
    if result.findings:
        yield Text()
    status = f"{result.gate} {result.status}: " if has_status(result) else ""
    yield Text.assemble((status, _STATUS_STYLES[result.severity]), one_line(result.summary))


def _table_lines(rows: list[list[Cell]], width: int) -> Iterator[Text]:
    widths = [max(cell_len(one_line(cell.text)) for cell in column) for column in zip(*rows, strict=True)]
    whole = sum(widths) + len(_GAP) * (len(widths) - 1)
    if whole > width:  # folding would break up the names
        for first, *others in rows[1:]:
            yield Text(one_line(first.text), "bold")
            pairs = zip(rows[0][1:], others, strict=True)
            named = [
                Text(f"{name.text} ") + _cell(cell) for name, cell in pairs if cell.text and not cell.is_zero
            ]
            yield from [_GAP + Text(", ").join(named)] if named else ()
        return
    for index, row in enumerate(rows):
        line = _GAP.join(_cell(cell, size) for cell, size in zip(row, widths, strict=True))
        line.rstrip()
        line.stylize("" if index else "bold")
        yield line
        if index == 0:
            yield Text("-" * whole, "dim")


def _cell(cell: Cell, width: int = 0) -> Text:
    text = one_line(cell.text)
    padding = " " * (width - cell_len(text))
    style = "bold red" if cell.is_over else "dim" if cell.is_zero else ""
    return Text.assemble((padding + text if cell.is_number else text + padding, style))


def _finding_lines(finding: Finding) -> Iterator[Text]:
    place = f"{one_line(finding.place)}: " if finding.place else ""
    is_mutant = finding.diff and finding.level is Level.WARNING and finding.rule in list(Verdict)
    label = "" if is_mutant else f"{finding.level} [{finding.rule}] "
    yield Text.assemble((place, "bold"), (label, _STYLES[finding.level]), one_line(finding.message))
    yield from diff_lines(short_diff(finding.diff))
    for line in finding.detail.splitlines():
        yield Text(f"    {inert(line)}", "dim")
    for line in finding.remedy.splitlines():
        yield Text(f"    {inert(line)}")


def diff_lines(lines: Iterable[str]) -> Iterator[Text]:
    for line in lines:
        yield Text(f"    {inert(line)}".rstrip(), {"-": "red", "+": "green", ".": "dim"}.get(line[:1], ""))
