"""Showing a result, and ending with its exit code."""

import sys
from pathlib import Path
from typing import NoReturn

from mutgate.files import write_text
from mutgate.gates.findings import GateResult
from mutgate.reports.formats import render
from mutgate.reports.terminal import console_for
from mutgate.reports.text import print_gate


def emit(text: str, output: Path | None) -> None:
    if output:
        write_text(output, text)
    else:
        sys.stdout.write(text)
        sys.stdout.flush()


def show_result(result: GateResult, format_name: str = "text", output: Path | None = None) -> None:
    if format_name == "text" and not output and sys.stdout.isatty():
        print_gate(console_for(), result)
    else:
        emit(render(result, format_name), output)


def finish(result: GateResult, format_name: str = "text", output: Path | None = None) -> NoReturn:
    """How every gate ends."""
    show_result(result, format_name, output)
    sys.exit(result.exit_code)
