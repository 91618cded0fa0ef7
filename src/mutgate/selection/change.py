"""Which tests and modules some changed files can affect, from the imports before and after the change."""

import posixpath
from collections.abc import Collection
from fnmatch import filter as matching
from fnmatch import fnmatch
from glob import has_magic
from os.path import realpath
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.project.layout import find_layout, is_among_tests, is_test_code, is_test_name, is_within
from mutgate.selection.code_facts import read_facts
from mutgate.selection.collection import Collecting
from mutgate.selection.import_graph import ImportGraph
from mutgate.workspace.snapshot import Snapshot

_PROSE = (
    *("*.md", "*.rst", "LICENSE*", "LICENCE*", "README", "CHANGELOG", "CHANGES", "NEWS", "AUTHORS"),
    *("docs/*.png", "docs/*.svg", "docs/*.jpg", "docs/*.gif", "mkdocs.yml", ".readthedocs.y*ml"),
    *(".github/*", ".gitlab-ci.yml", ".pre-commit-config.yaml", "CODEOWNERS"),
)
_SETUP_CODE = ("conftest.py", "setup.py", "sitecustomize.py", "hatch_build.py")


class CannotTell(Exception):
    """With the reason."""


class Change:
    """Paths are from the top of the repository."""

    def __init__(self, snapshot: Snapshot, base: str, changed: set[str]) -> None:
        self._snapshot, self._base = snapshot, base
        self._code = {path for path in changed if path.endswith(".py")}
        self._prose = sorted(changed - self._code)
        self._modules = {snapshot.prefix + module.path for module in snapshot.project.modules}
        self.notes: list[str] = []
        for path in sorted(changed):
            if posixpath.basename(path) in _SETUP_CODE or not (path in self._code or self._is_prose(path)):
                raise CannotTell(f"{path} changed, which any test may depend on")
        paths = self._code | {path for path in snapshot.files if path.endswith(".py")}
        self._versions = {path: self._before_and_after(path) for path in sorted(paths)}
        self._facts = {path: read_facts(path, versions) for path, versions in self._versions.items()}
        self._graph = ImportGraph(self._facts)
        suites = {module.suite.tests for module in snapshot.project.modules}
        self._collecting = Collecting(snapshot.repository.top, snapshot.prefix, snapshot.files, suites)

    def _is_prose(self, path: str) -> bool:
        name = path.removeprefix(self._snapshot.prefix)
        sources = (source for source in self._snapshot.project.layout.sources if source != ".")
        is_data = is_among_tests(name) or any(is_within(name, source) for source in sources)
        return not is_data and any(fnmatch(name, pattern) for pattern in _PROSE)

    def _before_and_after(self, path: str) -> list[bytes]:
        """The first is empty for a file that has not changed."""
        repository = self._snapshot.repository
        before = repository.bytes_at(self._base, repository.top / path) if path in self._code else None
        is_here = path in self._snapshot.files and (repository.top / path).is_file()
        return [before or b"", self._snapshot.read(path) if is_here else b""]

    def affected(self) -> tuple[set[str], set[tuple[str, ...]]]:
        """The modules, from the project root, and the suites that hold an affected test."""
        self._require_visible_tests()
        reach = self._reach()
        reached = {file for files in reach.values() for file in files}
        for path in sorted(self._code - self._modules):
            runs_a_module = any(path in files and files & self._modules for files in reach.values())
            if not runs_a_module and (path in reached or (is_test_code(path) and not is_test_name(path))):
                raise CannotTell(f"{path} changed, and its imports do not show which module it tests")
        self._require_unread([*self._prose, *sorted(self._code - self._modules - reached)], reach, reached)
        tests, affected = set[str](), self._code | self._newly_modules()
        shared, triggers = self._shared_state(reached), set(self._code)
        direct = affected.union(*(files for files in reach.values() if files & triggers))
        while hit := [test for test, files in reach.items() if files & triggers and test not in tests]:
            tests.update(hit)
            affected.update(*(reach[test] for test in hit))
            triggers |= affected & shared
        if (affected - direct) & self._modules:
            owners = triggers & direct & shared
            state = min(owners & self._facts.keys() or owners).removeprefix("library:")
            self.notes.append(f"--since includes all tests that share the state of {state}.")
        modules = {path.removeprefix(self._snapshot.prefix) for path in affected & self._modules}
        return modules, {suite for test in tests for suite in self._collecting.suites_of(test)}

    def _require_visible_tests(self) -> None:
        snapshot, top = self._snapshot, self._snapshot.repository.top
        if unseen := self._collecting.unseen:
            raise CannotTell(f"the configuration has {unseen}, so imports do not show all that runs")
        prose = {top / path for path in self._prose}
        for path in snapshot.files:
            if fnmatch(posixpath.basename(path), "test*.txt") and b">>>" in snapshot.read(path):
                raise CannotTell(f"{path} is a doctest")
            file = top / path
            if file.is_symlink() and (path.endswith(".py") or file.is_dir() or Path(realpath(file)) in prose):
                raise CannotTell(f"the link {path} may give what changed a second name")

    def _is_collected(self, path: str) -> bool:
        is_test = self._facts[path].has_tests or self._collecting.is_named_as_test(path)
        is_conftest = posixpath.basename(path) == "conftest.py"
        return (is_test or is_conftest) and bool(self._collecting.suites_of(path))

    def _reach(self) -> dict[str, set[str]]:
        """For each test file, all that its outcome may rest on."""
        facts, graph = self._facts, self._graph
        tests = [path for path in facts if self._is_collected(path)]
        reach = {test: graph.closure([test, *graph.above(test, "conftest.py")]) for test in tests}
        not_imported = {*filter(is_test_name, facts), self._snapshot.prefix + "setup.py"}
        importable = graph.closure(facts.keys() - not_imported)
        for files in reach.values():
            if blind := sorted(path for path in files & facts.keys() if facts[path].blind):
                if self._code & (files | importable):
                    raise CannotTell(f"{blind[0]} {min(facts[blind[0]].blind)}, so a test may run any module")
                files |= importable
        self._spread_effects(reach)
        return reach

    def _spread_effects(self, reach: dict[str, set[str]]) -> None:
        """pytest imports every test file before it runs any test."""
        facts, graph = self._facts, self._graph
        come_or_gone = self._rewired() - graph.closure(reach.keys() - self._code, short_of=self._code)
        for path in sorted({file for files in reach.values() for file in files} & facts.keys()):
            if effects := facts[path].effects:
                everywhere = graph.closure([path]) if facts[path].effects_use_imports else {path}
                if everywhere & self._code or path in come_or_gone:
                    raise CannotTell(f"{path} {min(effects)}, which any test may notice")
                if everywhere & self._modules and self._code and not self.notes:
                    self.notes.append(f"--since includes what {path} runs: it {min(effects)}.")
                for files in reach.values():
                    files |= everywhere

    def _rewired(self) -> set[str]:
        """The files that changed code has begun or ceased to import."""
        files = set[str]()
        for path in self._code:
            before, after = (
                {file for name in read_facts(path, [version]).names for file in self._graph.resolve(name)}
                for version in self._versions[path]
            )
            files |= before ^ after
        return self._graph.closure(files)

    def _shared_state(self, reached: set[str]) -> set[str]:
        """Where one test, or one import, may leave something for another test to find."""
        facts = {path: self._facts[path] for path in reached & self._facts.keys()}
        changed = {
            file for each in facts.values() for name in each.changes for file in self._graph.resolve(name)
        }
        # A name that a package hands on belongs to a module that it imports.
        owners = self._graph.closure(changed) & self._facts.keys()
        return changed | owners | {path for path in facts if facts[path].is_stateful}

    def _require_unread(self, paths: list[str], tests: Collection[str], reached: set[str]) -> None:
        """What no test imports may still be its data."""
        root = self._snapshot.prefix.rstrip("/")
        homes = {posixpath.dirname(test) for test in filter(is_test_name, tests)} - {"", root}
        parts: dict[str, str] = {}
        for path in paths:
            if not is_test_name(path) and any(is_within(path, home) for home in homes):
                raise CannotTell(f"{path} changed, and lies among tests")
            names = [*path.removeprefix(self._snapshot.prefix).split("/"), posixpath.splitext(path)[1]]
            parts |= dict.fromkeys(names, path)
        for reader in sorted(reached & self._facts.keys()) if parts else ():
            facts = self._facts[reader]
            words = {part for text in facts.strings for part in text.split("/") if part.strip(".*")}
            patterns = {"*"} if "collects files as tests" in facts.blind else set(filter(has_magic, words))
            if read := (words & parts.keys()).union(*(matching(parts, each) for each in patterns)):
                raise CannotTell(f"{reader} may read {parts[min(read)]}")

    def _newly_modules(self) -> set[str]:
        """A new or deleted file can change which others count as sources."""
        prefix, project = self._snapshot.prefix, self._snapshot.project
        files = self._snapshot.repository.files_at(self._base)
        own = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}
        try:
            before = find_layout(project.root, project.config, own)
        except CannotCheck:
            raise CannotTell("the merge base lacks a configured source") from None
        return self._modules - {prefix + path for path in before.modules}
