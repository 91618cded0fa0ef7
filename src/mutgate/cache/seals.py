"""Digests of all that the unedited run rested on: its start, and each of its tests."""

import posixpath
from collections import defaultdict
from fnmatch import fnmatch
from functools import cache
from pathlib import PurePosixPath

from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import Inputs
from mutgate.files import digest
from mutgate.project.layout import is_among_tests, is_within
from mutgate.project.pytest_settings import PYTEST_SETTINGS
from mutgate.results.coverage import CoverageRun

_PROSE = ("*.md", "*.rst", "docs/*", "LICEN[CS]E*", "CHANGE*", "AUTHORS*", ".github/*", ".gitlab-ci.yml")


def seal_of_start(coverage: CoverageRun, inputs: Inputs, footprints: Footprints) -> str:
    """Of what any test may depend on."""
    recording = coverage.recording
    outside_tests = _outside_tests(coverage, footprints)
    outside_tests = outside_tests.difference(*_decorators(coverage, inputs, footprints).values())
    # Where a module is loaded makes a difference too, as the order of two decorators does.
    imports = [inputs.digest_of(name) for offset in recording.loaded for name in footprints.of([offset])]
    names = {
        *(name for name in outside_tests if not name.startswith("import:")),
        *(_name_of(path) for path in inputs.files if _may_be_read_unseen(inputs, path)),
        *filter(None, map(inputs.library_name, recording.libraries.values())),
        *coverage.lookups,
    }
    return digest(inputs.surroundings, inputs.seal(names), [*filter(None, imports)])


def _outside_tests(coverage: CoverageRun, footprints: Footprints) -> frozenset[str]:
    return footprints.of(set(coverage.recording.entries) & (coverage.import_slots | coverage.hook_slots))


def _decorators(coverage: CoverageRun, inputs: Inputs, footprints: Footprints) -> dict[str, set[str]]:
    """By its file, each function that only its own test module's decorators can have run.

    The function only computes, its module has no other code that runs at import, and no other names it.
    """
    found, in_hooks = defaultdict(set), footprints.of(coverage.hook_slots)
    for name in _outside_tests(coverage, footprints) - in_hooks:
        function, _, path = name.removeprefix("function:").partition(" ")
        segments = inputs.segments(path) if name.startswith("function:") else None
        if segments and function in segments.quiet and not segments.skeleton:
            found[path].add(name)
    loaded = (name.partition(":")[2] for name in footprints.of(coverage.recording.loaded))
    texts = {path: inputs.snapshot.read(path) for path in loaded if found}
    return {
        path: names
        for path, names in found.items()
        if not any(PurePosixPath(path).stem.encode() in texts[other] for other in texts if other != path)
    }


def _may_be_read_unseen(inputs: Inputs, path: str) -> bool:
    """Compiled code raises no event when it reads a file, and neither does a look at a folder."""
    name, layout = path.removeprefix(inputs.snapshot.prefix), inputs.snapshot.project.layout
    is_data = is_among_tests(name) or any(is_within(name, each) for each in layout.sources if each != ".")
    return not name.endswith(".py") and (is_data or not any(fnmatch(name, each) for each in _PROSE))


def _name_of(path: str) -> str:
    """Unless the project's code opens one of pytest's files, only pytest's part of it counts."""
    return f"{'settings' if posixpath.basename(path) in PYTEST_SETTINGS else 'file'}:{path}"


def seals_of_tests(coverage: CoverageRun, inputs: Inputs, footprints: Footprints) -> list[str]:
    @cache
    def of_entries(entries: frozenset[int]) -> tuple[str, frozenset[str]]:
        footprint = footprints.of(entries)
        functions = (name.partition(" ")[0].rpartition(":")[2].rpartition(".")[2] for name in footprint)
        return inputs.seal(footprint), frozenset(functions)

    @cache
    def of_file(name: str) -> str:
        return inputs.seal(f"file:{path}" for path in inputs.files if f"/{path}".endswith(f"/{name}"))

    decorators = {
        path: inputs.seal(names) for path, names in _decorators(coverage, inputs, footprints).items()
    }
    seals = []
    for number, test in enumerate(coverage.tests):
        seal, functions = of_entries(coverage.entries_of(number))
        # A test that never enters its own function is made of a decorator, a docstring or data.
        is_its_function = test.skipped or (
            test.is_function and test.function.rpartition("::")[2] in functions
        )
        text = "" if is_its_function else of_file(posixpath.basename(test.file))
        is_sound = number not in coverage.flaky and number not in coverage.fail_with_probes
        decorated = [each for path, each in sorted(decorators.items()) if test.is_in(path)]
        seals.append(digest(test.key, seal, text, decorated, test.skipped, is_sound))
    return seals
