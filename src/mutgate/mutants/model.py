"""A mutant, and the source file that it edits."""

import difflib
import io
import re
import tokenize
from bisect import bisect_right
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property

from mutgate.errors import Unreadable
from mutgate.files import MEGABYTE, digest
from mutgate.project.config import NoiseKind

LARGEST_SOURCE = 2 * MEGABYTE
# The operators that only a change has.
UNDO, REACH = "undo", "statement.reach"
_CONTENT_DIGITS, _PATH_DIGITS = 10, 6
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Site(StrEnum):
    BODY = "body"  # of a function
    DEFAULT = "default"  # a literal default of a function that is not nested
    MODULE = "module"  # runs as part of the import


class Role(IntEnum):
    """What the edited code does. A survivor with a lower number is likelier to hide a bug."""

    BOUNDARY = 0
    CONDITION = 1
    RESULT = 2
    ARGUMENT = 3
    CONSTANT = 4
    STRING = 5
    FALSE_VALUE = 6  # one is put for another, as None for False, which most code cannot tell apart
    CHARACTERS = 7  # a set of them gains an X, which matters only to text that has one


@dataclass(frozen=True, slots=True)
class Function:
    """A function that is not inside another."""

    name: str  # with its classes: Basket.total
    line: int  # of `def`
    first_line: int  # of its first decorator
    last_line: int


@dataclass(frozen=True, slots=True)
class Mutant:
    id: str
    path: str
    start: int  # offsets into Source.text
    end: int
    replacement: str
    line: int
    operator: str
    site: Site
    reach_line: int  # of the statement that must run for the edit to matter; 0 if an import is enough
    function: Function | None
    code: str  # a digest of the function or statement, blind to comments and formatting
    mutmut_name: str | None = None
    suppressed: bool = False
    skipped: NoiseKind | None = None
    role: Role = Role.RESULT
    gap: int = 0  # the same for the mutants of a file that one assertion would kill; 0 if unknown
    fingerprint: str = ""  # of the edit and its whole function, blind to its name and to what formatters do
    is_beside_pragma: bool = False  # its statement has a pragma, whether or not that reaches its line


def mutant_id(path: str, *content: object) -> str:
    """Content first and path last, so that a mutant can be recognised after a move."""
    return digest(*content)[:_CONTENT_DIGITS] + path_part(path)


def path_part(path: str) -> str:
    return digest(path)[:_PATH_DIGITS]


def with_other_path_part(mutant: Mutant) -> Mutant:
    """For a mutant whose id another module's has too. Every other id stays as it is recorded."""
    return replace(mutant, id=content_part(mutant.id) + digest(mutant.path)[_PATH_DIGITS : 2 * _PATH_DIGITS])


def content_part(identifier: str) -> str:
    return identifier[:_CONTENT_DIGITS]


def split_lines(text: str) -> list[str]:
    """As Python counts them: str.splitlines also breaks at form feeds and more."""
    return _LINE.findall(text)


@dataclass(frozen=True)
class Source:
    path: str
    text: str  # line endings as they are on disk, with no byte-order mark
    encoding: str = "utf-8"

    @classmethod
    def decode(cls, path: str, content: bytes) -> "Source":
        if len(content) > LARGEST_SOURCE:
            raise Unreadable(
                f"{path} is over the limit of {LARGEST_SOURCE // MEGABYTE} MB for a source file.",
                f'Set exclude = "the reason" under [tool.mutgate.scopes."{path}"].',
            )
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            return cls(path, content.decode(encoding), encoding)
        except (SyntaxError, UnicodeDecodeError) as error:
            remedy = "Save it as UTF-8, or declare its encoding in a coding comment."
            raise Unreadable(f"Python cannot decode {path}: {error}.", remedy) from error

    @cached_property
    def line_starts(self) -> list[int]:
        return [match.start() for match in _LINE.finditer(self.text)] or [0]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def edited(self, *mutants: Mutant) -> str:
        """They must not overlap."""
        text = self.text
        for mutant in sorted(mutants, key=lambda each: -each.start):
            text = text[: mutant.start] + mutant.replacement + text[mutant.end :]
        return text

    def diff(self, mutant: Mutant, context: int = 0) -> str:
        """The changed lines, marked with - and +, between `context` unchanged ones."""
        first = max(mutant.line - 1 - context, 0)
        last = self.position(mutant.end)[0] + context
        start = self.line_starts[first]
        end = self.line_starts[last] if last < len(self.line_starts) else len(self.text)
        before = self.text[start:end]
        after = self.text[start : mutant.start] + mutant.replacement + self.text[mutant.end : end]
        lines = list(difflib.unified_diff(split_lines(before), split_lines(after), n=context))
        return "\n".join(line.rstrip("\r\n") for line in lines[2:] if not line.startswith("@@"))
