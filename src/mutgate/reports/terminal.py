"""Consoles on which a user's text stays text."""

import os
import re
import sys
from typing import TextIO

from rich.console import Console

# Control characters can move the cursor, and those of bidirectional text can reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"(?m)(?<=#)(?=#\[)|^(\s*:)(?=:)")
_PIPE_WIDTH = 100_000


def inert(text: str) -> str:
    """For a terminal or a CI log. GitHub's runner obeys a leading `::`, and `##[` anywhere."""
    text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
    return _WORKFLOW_COMMAND.sub(r"\1 ", text) if os.environ.get("GITHUB_ACTIONS") else text


def console_for(stream: TextIO | None = None) -> Console:
    """Only a terminal has a width to fit."""
    stream = stream or sys.stdout
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)
