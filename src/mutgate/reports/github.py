"""A gate's findings as GitHub Actions annotations."""

from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.reports.folding import folded
from mutgate.reports.parts import gravest_first, short_diff, title
from mutgate.reports.terminal import one_line, visible

SUMMARY_BYTES = 2**20
_COMMANDS = {Level.FAILURE: "error", Level.UNCHECKED: "error", Level.WARNING: "warning", Level.NOTE: "notice"}
_MOST_PER_COMMAND = 10
_LONGEST_MESSAGE = 4000
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: GateResult, prefix: str) -> list[str]:
    """`prefix` leads from the top of the repository to the project."""
    lines = []
    findings = gravest_first(folded(result))
    for command in dict.fromkeys(_COMMANDS.values()):
        own = [finding for finding in findings if _COMMANDS[finding.level] == command]
        # GitHub drops the rest without a word, so the last one counts them.
        shown = own[: _MOST_PER_COMMAND - 1] if own[_MOST_PER_COMMAND:] else own
        lines += [_annotation(command, finding.gate or result.gate, finding, prefix) for finding in shown]
        if more := len(own) - len(shown):
            message = f"{more} more findings of this level. `--format text` shows all."
            lines.append(_command(command, message, title=f"mutgate {result.gate}"))
    return lines


def github(result: GateResult, prefix: str) -> str:
    lines = [*annotations(result, prefix), f"{title(result)}: {_defused(one_line(result.summary))}"]
    return "".join(f"{line}\n" for line in lines)


def _annotation(command: str, gate: str, finding: Finding, prefix: str) -> str:
    parts = (finding.message, *short_diff(finding.diff), finding.remedy, *finding.detail.splitlines())
    return _command(
        command,
        "\n".join(filter(None, parts)),
        file=finding.path and prefix + finding.path,
        line=finding.path and finding.line,
        title=f"mutgate {gate} ({finding.rule})",
    )


def _command(command: str, message: str, **properties: str | int | None) -> str:
    listed = (
        f"{key}={visible(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items() if value
    )
    return _defused(
        f"::{command} {','.join(listed)}::{visible(message)[:_LONGEST_MESSAGE].translate(_IN_MESSAGE)}"
    )


def _defused(line: str) -> str:
    return line.replace("##[", "# #[")
