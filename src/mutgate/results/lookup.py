"""Finding a mutant from what a user types."""

import re
from collections.abc import Sequence

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.mutants.model import Mutant, content_part
from mutgate.project.layout import normal_path

LINES = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
_WHOLE_ID = re.compile(r"[0-9a-f]{16}")
_MOST_LISTED = 8


def matching(name: str, mutants: Sequence[Mutant]) -> list[Mutant]:
    """By the start of its id, by mutmut's name for it, or by `path:10` or `path:10-40`."""
    if lines := LINES.fullmatch(name):
        wanted, first, last = f"/{normal_path(lines[1])}", int(lines[2]), int(lines[3] or lines[2])
        return [each for each in mutants if first <= each.line <= last and f"/{each.path}".endswith(wanted)]
    return [
        each for each in mutants if name and (each.id.startswith(name.lower()) or each.mutmut_name == name)
    ]


def may_hold(path: str, name: str) -> bool:
    """Whether a module may have the mutant, as far as its path tells."""
    if lines := LINES.fullmatch(name):
        return f"/{path}".endswith(f"/{normal_path(lines[1])}")
    return not _WHOLE_ID.fullmatch(name) or name[len(content_part(name)) :] in digest(path)


def find_all(name: str, mutants: Sequence[Mutant]) -> list[Mutant]:
    """Several only for lines, which can have several."""
    found = matching(name, mutants)
    if not found:
        remedy = "Give an id, mutmut's name, path:10 or path:10-40. A whole module goes after --scope."
        raise CannotCheck(f"No mutant matches {name!r}.", remedy)
    if len({each.path if ":" in name else each.id for each in found}) > 1:
        raise _ambiguous(name, found)
    return found


def find_one(name: str, mutants: Sequence[Mutant]) -> Mutant:
    found = find_all(name, mutants)
    if len(found) > 1:
        raise _ambiguous(name, found)
    return found[0]


def _ambiguous(name: str, found: list[Mutant]) -> CannotCheck:
    listed = ", ".join(f"{each.id} ({each.path}:{each.line})" for each in found[:_MOST_LISTED])
    return CannotCheck(f"{name!r} matches {len(found)} mutants.", f"Name one, such as {listed}.")
