"""Digests of all that the unedited run rested on: its start, and each of its tests."""

import posixpath
from collections import defaultdict
from fnmatch import fnmatch
from functools import cache, cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import Inputs
from mutgate.files import digest
from mutgate.project.layout import is_among_tests, is_within
from mutgate.project.pytest_settings import PYTEST_SETTINGS
from mutgate.results.coverage import CoverageRun

_PROSE = ("*.md", "*.rst", "docs/*", "LICEN[CS]E*", "CHANGE*", "AUTHORS*", "PKG-INFO")
_FOR_CI = (".github/*", ".gitlab-ci.yml")


class Seals:
    def __init__(self, coverage: CoverageRun, inputs: Inputs, footprints: Footprints) -> None:
        self._coverage, self._inputs, self._footprints = coverage, inputs, footprints
        self._of_entries, self._of_file = cache(self._seal_entries), cache(self._seal_file)

    @cached_property
    def before(self) -> list[str]:
        """Of all that comes before each test, and before the end."""
        return list(accumulate(self.tests, digest, initial=self._of_start()))

    @cached_property
    def tests(self) -> list[str]:
        coverage, seals = self._coverage, []
        decorators = [(path, self._inputs.seal(names)) for path, names in sorted(self._decorators.items())]
        for number, test in enumerate(coverage.tests):
            seal, functions = self._of_entries(coverage.entries_of(number))
            # A test that never enters a function of its own name is inherited, or is made of a decorator,
            # a docstring or data.
            is_its_function = test.skipped or (test.is_function and test.function in functions)
            text = "" if is_its_function else self._of_file(posixpath.basename(test.file))
            is_sound = number not in coverage.flaky and number not in coverage.fail_with_probes
            decorated = [each for path, each in decorators if test.is_in(path)]
            seals.append(digest(test.key, seal, text, decorated, test.skipped, is_sound))
        return seals

    def _seal_entries(self, entries: frozenset[int]) -> tuple[str, frozenset[str]]:
        """Also the functions among them, named as in a test's id."""
        footprint = self._footprints.of(entries)
        functions = (name.partition(" ")[0].rpartition(":")[2].replace(".", "::") for name in footprint)
        return self._inputs.seal(footprint), frozenset(functions)

    def _seal_file(self, name: str) -> str:
        inputs = self._inputs
        return inputs.seal(f"file:{path}" for path in inputs.files if f"/{path}".endswith(f"/{name}"))

    def _of_start(self) -> str:
        """Of what any test may depend on."""
        inputs, recording = self._inputs, self._coverage.recording
        outside_tests = self._outside_tests.difference(*self._decorators.values())
        # Where a module is loaded makes a difference too, as the order of two decorators does.
        loaded = (name for offset in recording.loaded for name in self._footprints.of([offset]))
        names = {
            *(name for name in outside_tests if not name.startswith("import:")),
            *(_name_of(path) for path in inputs.files if _may_be_read_unseen(inputs, path)),
            *filter(None, map(inputs.library_name, recording.libraries.values())),
            *self._coverage.lookups,
        }
        return digest(inputs.surroundings, inputs.seal(names), [*filter(None, map(inputs.digest_of, loaded))])

    @cached_property
    def _outside_tests(self) -> frozenset[str]:
        coverage = self._coverage
        slots = (coverage.import_slots | coverage.hook_slots).intersection(coverage.recording.entries)
        return self._footprints.of(slots)

    @cached_property
    def _decorators(self) -> dict[str, set[str]]:
        """By its file, each function that only its own test module's decorators can have run.

        It only computes, its module has no other code that runs at import, and no other names that module.
        """
        found, footprints = defaultdict(set), self._footprints
        for name in self._outside_tests - footprints.of(self._coverage.hook_slots):
            function, _, path = name.removeprefix("function:").partition(" ")
            segments = self._inputs.segments(path) if name.startswith("function:") else None
            if segments and function in segments.quiet and not segments.skeleton:
                found[path].add(name)
        loaded = (name.partition(":")[2] for name in footprints.of(self._coverage.recording.loaded))
        texts = {path: self._inputs.snapshot.read(path) for path in loaded if found}
        return {
            path: names
            for path, names in found.items()
            if not any(PurePosixPath(path).stem.encode() in texts[other] for other in texts if other != path)
        }


def _may_be_read_unseen(inputs: Inputs, path: str) -> bool:
    """Compiled code raises no event when it reads a file, and neither does a look at a folder."""
    name, layout = path.removeprefix(inputs.snapshot.prefix), inputs.snapshot.project.layout
    is_data = is_among_tests(name) or any(is_within(name, each) for each in layout.sources if each != ".")
    return not name.endswith(".py") and (is_data or not any(fnmatch(name, each) for each in _PROSE + _FOR_CI))


def _name_of(path: str) -> str:
    """Unless the project's code opens one of pytest's files, only pytest's part of it counts."""
    return f"{'settings' if posixpath.basename(path) in PYTEST_SETTINGS else 'file'}:{path}"
