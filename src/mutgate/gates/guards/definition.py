"""`[tool.mutgate.guards]`."""

import shlex
import textwrap
from dataclasses import dataclass

from mutgate.errors import CannotCheck
from mutgate.project.layout import normal_path
from mutgate.project.tables import Table

_KEYS = ("claim", "target", "stubs", "patches", "tests", "command", "controls", "rerun-on")
_PYTEST = (("pytest",), ("python", "-m", "pytest"), ("python3", "-m", "pytest"))
_SHELL_SYNTAX = frozenset("&|;<>$`*?\n")


@dataclass(frozen=True)
class Guard:
    name: str
    claim: str
    target: str | None = None
    stubs: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()  # pytest's arguments
    command: str | None = None
    controls: tuple[str, ...] = ()
    rerun_on: tuple[str, ...] = ()


def read_guards(guards: Table) -> dict[str, Guard]:
    return {name: _guard(name, guards.table(name)) for name in guards.values}


def _guard(name: str, table: Table) -> Guard:
    table.allow(_KEYS)

    def listed(key: str) -> tuple[str, ...]:
        items = table.texts(key) or ()
        if not all(item.strip() for item in items):
            raise table.wrong(key, "a list of strings that are not empty")
        return items

    claim, target, command = table.text("claim"), table.text("target"), table.text("command")
    stubs, patches, tests = listed("stubs"), listed("patches"), listed("tests")
    for is_wrong, cause, remedy in (
        (not claim, "has no claim", "Say in one line what the check defends."),
        (not (stubs or patches), "has no wrong implementation", "Give it stubs or patches."),
        (stubs and not target, "has stubs and no target", 'Name the function: target = "shop.merge:merge".'),
        (not (tests or command), "has no check", "Give it tests or a command."),
        (tests and command, "has both tests and a command", "Keep one, or declare two guards."),
    ):
        if is_wrong:
            raise CannotCheck(f"[{table.name}] {cause}.", remedy)
    if target and not all(target.partition(":")):
        raise table.wrong("target", 'a function, such as "shop.merge:merge"')
    if command and (arguments := _pytest_arguments(command, table)):
        tests, command = arguments, None
    return Guard(
        name,
        claim or "",
        target,
        stubs=tuple(textwrap.dedent(stub).strip() for stub in stubs),
        patches=tuple(map(normal_path, patches)),
        tests=tests,
        command=command,
        controls=listed("controls"),
        rerun_on=listed("rerun-on"),
    )


def _pytest_arguments(command: str, table: Table) -> tuple[str, ...]:
    """pytest exits 0 when it skips everything, so a command that is only pytest is watched as tests are."""
    try:
        words = tuple(shlex.split(command))
    except ValueError as error:
        raise table.wrong("command", "a shell command whose quotes are closed") from error
    starts = () if _SHELL_SYNTAX.intersection(command) else _PYTEST
    return next((words[len(start) :] for start in starts if words[: len(start)] == start), ())
