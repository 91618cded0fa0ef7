"""Showing a result, and ending with its exit code."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from mutgate.files import write_text
from mutgate.gates.findings import GateResult
from mutgate.project.layout import find_root
from mutgate.reports.formats import render
from mutgate.reports.github import SUMMARY_BYTES, annotations
from mutgate.reports.markdown import markdown
from mutgate.reports.parts import has_status
from mutgate.reports.terminal import console_for, one_line
from mutgate.reports.text import print_gate
from mutgate.workspace.inventory import project_prefix

# Several gates can run in one step, and they share its summary.
_SUMMARY_BYTES_PER_GATE = SUMMARY_BYTES // 4


def say(message: str) -> None:
    """On stderr, since stdout may hold a document."""
    # In one write, since workers' threads also say things.
    print(f"{one_line(f'mutgate: {message}')}\n", end="", file=sys.stderr, flush=True)


def emit(text: str, output: Path | None) -> None:
    if output:
        write_text(output, text)
    else:
        sys.stdout.write(text)
        sys.stdout.flush()


def show_result(result: GateResult, format_name: str = "text", output: Path | None = None) -> None:
    if format_name == "text" and not output:
        print_gate(console_for(), result)
    else:
        emit(render(result, format_name, _prefix()), output)


def finish(result: GateResult, format_name: str = "text", output: Path | None = None) -> NoReturn:
    """How every gate ends."""
    show_result(result, format_name, output)
    if output:  # a red job should say why in its log
        print_gate(console_for(sys.stderr), result)
    if os.environ.get("GITHUB_ACTIONS") == "true" and has_status(result):
        if output or format_name != "github":
            # The runner reads both streams, and stdout may hold a document.
            sys.stderr.writelines(f"{line}\n" for line in annotations(result, _prefix()))
        _add_to_step_summary(result)
    sys.exit(result.exit_code)


def _prefix() -> str:
    return project_prefix(find_root(Path.cwd()))


def _add_to_step_summary(result: GateResult) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with open(path, "ab") as summary:
            room = SUMMARY_BYTES - summary.tell()
            text = f"\n{markdown(result, min(room, _SUMMARY_BYTES_PER_GATE))}".encode()
            # GitHub drops the whole of a summary that is too long.
            if len(text) <= room:
                summary.write(text)
            else:
                say("the step summary is full.")
    except OSError as error:  # the gate's answer stands
        say(f"cannot write the step summary: {error}.")
