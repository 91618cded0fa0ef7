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


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """For a terminal or a CI log. GitHub's runner obeys a leading `::`, and `##[` anywhere."""
    text = visible(text)
    return _WORKFLOW_COMMAND.sub(r"\1 ", text) if os.environ.get("GITHUB_ACTIONS") else text


def one_line(text: str) -> str:
    """A line break in a name could pass for the next finding."""
    return inert(text.replace("\n", "\\n"))


def inert_json(text: str) -> str:
    """The same JSON value, spelt so that GitHub's runner finds no command in it."""
    return text.replace("##[", "##\\u005b")


def console_for(stream: TextIO | None = None, *, plain: bool = False) -> Console:
    """Only a terminal has a width to fit."""
    stream = stream or sys.stdout
    return Console(
        file=stream,
        width=None if stream.isatty() else _PIPE_WIDTH,
        # Left to itself, rich keeps bold and dim under NO_COLOR.
        color_system=None if plain or os.environ.get("NO_COLOR") else "auto",
        markup=False,
        emoji=False,
        highlight=False,
    )
