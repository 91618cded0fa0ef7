"""Which modules a change can affect, from the import graphs before and after it. Runs no test."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatch

from mutgate.errors import CannotCheck
from mutgate.gates.ratchet.baseline import PATH, Baseline, load_baseline, parse_baseline
from mutgate.project.code_facts import read_facts
from mutgate.project.import_graph import ImportGraph
from mutgate.project.layout import find_layout, is_test_code, is_test_name, is_within
from mutgate.workspace.snapshot import Snapshot

_PROSE = ("*.md", "*.rst", "LICENSE*", "LICENCE*", "docs/*.png", "docs/*.svg", ".github/*", ".gitlab-ci.yml")
_JOB_OUTPUT = ("*.log", "*.out", ".coverage*", "coverage*", "*junit*.xml", "*report*.*", "*.egg-info/*")
_SETTINGS = ("pyproject.toml", "pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg", "setup.py")
_SETUP_CODE = ("conftest.py", "setup.py", "sitecustomize.py", "hatch_build.py")
# Each brings tests or plugins that no import leads to.
_UNSEEN = re.compile(
    r"--doctest-\w+|--markdown-docs|--codeblocks|--nb(val|make)|pytest11|DJANGO_SETTINGS_MODULE"
    r"|python_(files|functions|classes)|(?<![\w-])-p[\s\"',]*+(?!no:)\w+"
)


class _CannotTell(Exception):
    """With the reason."""


def affected_since(snapshot: Snapshot, ref: str) -> tuple[set[str], tuple[str, ...]]:
    """The modules' paths, and notes on why the set was widened."""
    base = snapshot.repository.merge_base(ref)
    modules = {module.path for module in snapshot.project.modules}
    changed = _changed_files(snapshot, base)
    try:
        affected = set(_regated(snapshot, base)) if snapshot.prefix + PATH in changed else set()
        notes: tuple[str, ...] = ()
        if changed := {path for path in changed if not snapshot.is_baseline(path)}:
            change = _Change(snapshot, base, changed)
            affected |= change.affected()
            notes = tuple(change.notes)
    except _CannotTell as reason:
        return modules, (f"--since was widened to every module: {reason}.",)
    return affected & modules, notes


def _changed_files(snapshot: Snapshot, base: str) -> set[str]:
    repository = snapshot.repository
    # With --numstat, git compares the content of files that were only touched.
    options = ("-z", "--numstat", "--no-renames", "--no-relative", "--ignore-submodules=none")
    rows = repository.git("diff-index", *options, base, "--").split("\0")[:-1]
    new = snapshot.files.keys() & repository.list_files("--others", "--exclude-standard")
    # What one CI job leaves beside the project must not give it another plan than the next job's.
    return {row.split("\t", 2)[2] for row in rows} | {path for path in new if not _is_output(snapshot, path)}


def _is_output(snapshot: Snapshot, path: str) -> bool:
    name = path.removeprefix(snapshot.prefix)
    is_loose = "/" not in name or ".egg-info/" in name
    return is_loose and not name.endswith(".py") and any(fnmatch(name, each) for each in _JOB_OUTPUT)


def _regated(snapshot: Snapshot, base: str) -> Iterator[str]:
    """Modules that the baseline now holds to something else."""
    root = snapshot.project.root
    content = snapshot.repository.bytes_at(base, root / PATH)
    try:
        before = parse_baseline((content or b"").decode("utf-8-sig", errors="replace"), PATH)
    except CannotCheck:
        raise _CannotTell(f"the merge base has no readable {PATH}") from None
    now = load_baseline(root) or Baseline()
    modules = {module.path for module in snapshot.project.modules}
    for path in sorted({*modules, *before.modules, *now.modules}):
        if (before.modules.get(path), before.gates(path)) != (now.modules.get(path), now.gates(path)):
            if path not in modules:
                raise _CannotTell(f"the baseline changed for {path}, whose survivors may have moved")
            yield path


class _Change:
    """Paths are from the top of the repository."""

    def __init__(self, snapshot: Snapshot, base: str, changed: set[str]) -> None:
        self._snapshot, self._base = snapshot, base
        self._code = {path for path in changed if path.endswith(".py")}
        self._prose = sorted(changed - self._code)
        self._modules = {snapshot.prefix + module.path for module in snapshot.project.modules}
        self.notes: list[str] = []
        for path in sorted(changed):
            if posixpath.basename(path) in _SETUP_CODE or not (path in self._code or self._is_prose(path)):
                raise _CannotTell(f"{path} changed, which any test may depend on")
        paths = self._code | {path for path in snapshot.files if path.endswith(".py")}
        self._facts = {path: read_facts(path, self._versions(path)) for path in sorted(paths)}
        self._graph = ImportGraph(self._facts)

    def _is_prose(self, path: str) -> bool:
        name = path.removeprefix(self._snapshot.prefix)
        sources = (source for source in self._snapshot.project.layout.sources if source != ".")
        is_data = re.search(r"(^|/)test", name) or any(is_within(name, source) for source in sources)
        return not is_data and any(fnmatch(name, pattern) for pattern in _PROSE)

    def _versions(self, path: str) -> list[bytes]:
        repository = self._snapshot.repository
        before = repository.bytes_at(self._base, repository.top / path) if path in self._code else None
        is_here = path in self._snapshot.files and (repository.top / path).is_file()
        return [*([before] if before else []), *([self._snapshot.read(path)] if is_here else [])]

    def affected(self) -> set[str]:
        """From the project root."""
        self._require_visible_tests()
        reach = self._reach()
        reached = {file for files in reach.values() for file in files}
        self._require_unread_prose(reached)
        for path in sorted(self._code - self._modules):
            runs_a_module = any(path in files and files & self._modules for files in reach.values())
            if not runs_a_module and (path in reached or is_test_code(path)):
                raise _CannotTell(f"{path} changed, and its imports do not show which module it tests")
        affected = self._code | self._newly_modules()
        shared = self._shared_state(reached)
        triggers = set(self._code)
        while hit := [test for test, files in reach.items() if files & triggers]:
            affected.update(*(reach.pop(test) for test in hit))
            triggers |= affected & shared
        if triggers := {each for each in triggers - self._code if each in self._facts}:
            self.notes.append(f"--since includes all tests that share the state of {min(triggers)}.")
        return {path.removeprefix(self._snapshot.prefix) for path in affected & self._modules}

    def _require_visible_tests(self) -> None:
        snapshot, top = self._snapshot, self._snapshot.repository.top
        arguments = [each for module in snapshot.project.modules for each in module.suite.tests]
        files = snapshot.files.keys() & {
            folder + name for folder in ("", snapshot.prefix) for name in _SETTINGS
        }
        settings = [snapshot.read(path).decode(errors="replace") for path in sorted(files)]
        if found := _UNSEEN.search(" ".join([*arguments, *settings])):
            raise _CannotTell(f"the configuration has {found[0]}, so imports do not show all that runs")
        if documents := [each for each in arguments if each.endswith((".rst", ".txt"))]:
            raise _CannotTell(f"{documents[0]} is a doctest")
        for path in snapshot.files:
            if fnmatch(posixpath.basename(path), "test*.txt") and b">>>" in snapshot.read(path):
                raise _CannotTell(f"{path} is a doctest")
            if (top / path).is_symlink() and (path.endswith(".py") or (top / path).is_dir()):
                raise _CannotTell(f"the link {path} may give code a second name")

    def _reach(self) -> dict[str, set[str]]:
        """For each test file, all that its outcome may rest on."""
        facts, graph = self._facts, self._graph
        tests = [path for path in facts if facts[path].has_tests or is_test_name(path)]
        reach = {test: graph.closure([test, *graph.above(test, "conftest.py")]) for test in tests}
        importable = graph.closure(facts.keys() - {*tests, self._snapshot.prefix + "setup.py"})
        for files in reach.values():
            if blind := sorted(path for path in files & facts.keys() if facts[path].blind):
                if self._code & (files | importable):
                    raise _CannotTell(
                        f"{blind[0]} {min(facts[blind[0]].blind)}, so a test may run any module"
                    )
                files |= importable
        # pytest imports every test file before it runs any test.
        for path in sorted({file for files in reach.values() for file in files} & facts.keys()):
            if facts[path].effects:
                everywhere = graph.closure([path])
                if everywhere & self._code:
                    raise _CannotTell(f"{path} {min(facts[path].effects)}, which any test may notice")
                if everywhere & self._modules and self._code and not self.notes:
                    self.notes.append(f"--since includes what {path} runs: it {min(facts[path].effects)}.")
                for files in reach.values():
                    files |= everywhere
        return reach

    def _shared_state(self, reached: set[str]) -> set[str]:
        """Where one test, or one import, may leave something for another test to find."""
        facts = {path: self._facts[path] for path in reached & self._facts.keys()}
        changed = {
            file for each in facts.values() for name in each.changes for file in self._graph.resolve(name)
        }
        # A name that a package hands on belongs to a module that it imports.
        owners = self._graph.closure(changed) & self._facts.keys()
        return changed | owners | {path for path in facts if facts[path].is_stateful}

    def _require_unread_prose(self, reached: set[str]) -> None:
        for path in self._prose:
            for reader in sorted(reached & self._facts.keys()):
                facts = self._facts[reader]
                words = {part for text in facts.strings for part in text.split("/") if part.strip(".*")}
                parts = [*path.removeprefix(self._snapshot.prefix).split("/"), posixpath.splitext(path)[1]]
                if "collects files as tests" in facts.blind or any(
                    fnmatch(part, word) for part in parts for word in words
                ):
                    raise _CannotTell(f"{reader} may read {path}")

    def _newly_modules(self) -> set[str]:
        """A new or deleted file can change which others count as sources."""
        prefix, project = self._snapshot.prefix, self._snapshot.project
        files = self._snapshot.repository.files_at(self._base)
        own = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}
        try:
            before = find_layout(project.root, project.config, own)
        except CannotCheck:
            raise _CannotTell("the merge base lacks a configured source") from None
        return self._modules - {prefix + path for path in before.modules}
