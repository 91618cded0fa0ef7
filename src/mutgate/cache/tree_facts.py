"""What a coverage run saw of its tree. It is kept, so that a later run can tell what a change touches."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import Inputs
from mutgate.files import digest
from mutgate.project.layout import is_test_code
from mutgate.project.pytest_settings import PYTEST_SETTINGS
from mutgate.results.coverage import CoverageRun

IMPORTED = "import of "  # begins a place that stands for all of a module's variables


@dataclass(frozen=True)
class TreeFacts:
    """Only values that JSON can hold."""

    base: str  # a seal of what any test may depend on
    beyond: dict[str, str | None]  # the digests of libraries and environment variables that were used
    at_import: dict[str, str | None]  # and of the functions that ran outside tests
    state: Mapping[str, int]  # the checksum of each of the project's variables, once the tests were collected
    loaded: dict[str, str]  # the digest of each Python file that was imported
    data: dict[str, str]  # and of each file that is not Python
    read: list[str]  # those that Python code opened
    tests: dict[str, list[str]]  # by key: a seal of all that the test ran, and a seal of its test code
    left: dict[str, list[list[str]]]  # by place: the key of each test that left state there, and its digest


def gather_facts(
    coverage: CoverageRun, inputs: Inputs, footprints: Footprints, writers: Mapping[str, Collection[int]]
) -> TreeFacts:
    """`writers` are the tests that leave state, by place."""
    entries, files = frozenset(coverage.recording.entries), inputs.snapshot.files
    used = footprints.of(entries)
    loaded = {path: files[path] for path in _named("import:", used)}
    outside_tests = footprints.of(entries & (coverage.import_slots | coverage.hook_slots))
    hooks = (
        name
        for name in footprints.of(entries & coverage.hook_slots)
        if name.startswith(("function:", "code:"))
    )
    # pytest opens its files for its own part of them. If the project reads more, its variables show that.
    opened = (
        f"{'settings' if posixpath.basename(path) in PYTEST_SETTINGS else 'file'}:{path}"
        for path in _named("file:", outside_tests)
    )
    effects = {path: effect for path in loaded if (effect := inputs.segments(path).effects)}
    beyond = {
        *filter(None, map(inputs.library_name, coverage.recording.libraries.values())),
        *coverage.lookups,
        *(f"variables-named-in:{path}" for path in loaded),  # some are read only when a mutant leads there
    }
    return TreeFacts(
        base=digest(inputs.surroundings, inputs.seal([*hooks, *opened]), effects),
        beyond={name: inputs.digest_of(name) for name in sorted(beyond)},
        at_import={name: inputs.digest_of(name) for name in sorted(outside_tests)},
        state=coverage.recording.import_state,
        loaded=loaded,
        data={path: content for path, content in inputs.files.items() if not path.endswith(".py")},
        read=_named("file:", used),
        tests=(tests := dict(_tests(coverage, inputs, footprints))),
        left=_left(coverage, inputs, footprints, writers, tests),
    )


def _named(kind: str, names: Collection[str]) -> list[str]:
    return sorted(name.removeprefix(kind) for name in names if name.startswith(kind))


def _tests(coverage: CoverageRun, inputs: Inputs, footprints: Footprints) -> Iterator[tuple[str, list[str]]]:
    @cache
    def seals(entries: frozenset[int]) -> tuple[str, str, frozenset[str]]:
        footprint = footprints.of(entries)
        own = [name for name in footprint if is_test_code(name.rpartition(" ")[2])]
        functions = (name.partition(" ")[0].rpartition(".")[2] for name in _named("function:", footprint))
        return inputs.seal(footprint), inputs.seal(own), frozenset(functions)

    @cache
    def file_seal(name: str) -> str:
        return inputs.seal(f"file:{path}" for path in inputs.files if f"/{path}".endswith(f"/{name}"))

    for number, test in enumerate(coverage.tests):
        everything, own, functions = seals(coverage.entries_of(number))
        file, _, name = test.key.rpartition("#")[0].partition("::")
        # A test that never enters its own function is made of a decorator, a docstring or data.
        is_its_function = test.skipped or (test.is_function and name.rpartition("::")[2] in functions)
        text = "" if is_its_function else file_seal(file.rpartition("/")[2])
        yield test.key, [digest(everything, text, test.skipped)[:12], digest(own, text)[:8]]


def _left(
    coverage: CoverageRun,
    inputs: Inputs,
    footprints: Footprints,
    writers: Mapping[str, Collection[int]],
    seals: Mapping[str, list[str]],
) -> dict[str, list[list[str]]]:
    """Where no checksum is known, the seal of the test stands for what it leaves."""
    left: dict[str, list[list[str]]] = defaultdict(list)
    for place, numbers in writers.items():
        for test in (coverage.tests[number] for number in sorted(numbers)):
            known = dict(zip(test.changes, map(str, test.checksums), strict=False))
            left[place].append([test.key, known.get(place, seals[test.key][0])])
    for number, test in enumerate(coverage.tests):  # a module stays imported for the later tests
        for path in _named("import:", footprints.of(coverage.entries_of(number))) if test.imports else ():
            left[IMPORTED + path].append([test.key, inputs.seal([f"code:{path}"])])
    return left
