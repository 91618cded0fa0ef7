"""`mutgate audit`: gathers each rule's input."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mutgate.files import MEGABYTE
from mutgate.gates.accepted import load_reasons, save_reasons
from mutgate.gates.audit import hollow
from mutgate.gates.audit.callers import Code, no_caller
from mutgate.gates.audit.discovery import is_test_file, written_tests
from mutgate.gates.audit.junit import read_junit
from mutgate.gates.audit.lanes import in_no_lane
from mutgate.gates.audit.markers import quiet_markers
from mutgate.gates.audit.observed import Naming, Observed
from mutgate.gates.audit.settings import Rule, Settings, read_settings
from mutgate.gates.audit.verdict import conclude
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.guards.digests import parse
from mutgate.measuring.workshop import Workshop
from mutgate.project.layout import is_test_code
from mutgate.project.model import Suite
from mutgate.project.tables import read_toml
from mutgate.runners.observing import observe, with_child_processes
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot

_PROJECT_FILES = ("pyproject.toml", "setup.py", "pytest.ini", "pytest.toml")
_CONFIGURATION = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".sh", "Dockerfile", "Procfile", "Makefile")
# Sphinx's autodoc and mkdocstrings.
_API_REFERENCE = re.compile(r"(?m)^\s*(?:\.\. auto(?:module|class|function)::|:::) +([\w.]+)")
_TEMPLATES = (".html", ".jinja", ".jinja2", ".j2")


@dataclass(frozen=True)
class Request:
    junit: tuple[Path, ...] = ()
    since: str | None = None
    update: bool = False
    python: str | None = None


def run_audit(snapshot: Snapshot, request: Request, say: Callable[[str], None]) -> GateResult:
    project, files = snapshot.project, _Files(snapshot)
    settings, reasons = read_settings(project.config.audit), load_reasons(project.root)
    records = [record for path in request.junit for record in read_junit(path)]
    base = snapshot.repository.merge_base(request.since) if request.since else ""
    not_checked = {
        **({} if request.junit else {Rule.IN_NO_LANE: "it needs --junit with every CI job's file"}),
        **({} if base else {Rule.NO_CALLER: "it needs --since"}),
        **dict.fromkeys(sorted(settings.disable), "it is disabled in [tool.mutgate.audit]"),
    }
    modules = {module.path: module.name for module in project.modules}
    say("running the tests")
    observed = _observe(snapshot, request, settings, files, modules)
    if not any(case.passed for case in observed.cases):
        for rule in {Rule.ASSERTS_NOTHING, Rule.DEAD_ASSERTION, Rule.ONLY_MOCKED} - settings.disable:
            files.gaps.append(Finding(rule.value, Level.UNCHECKED, "Every test was skipped or deselected."))
    rules: dict[Rule, Callable[[], Iterable[Finding]]] = {
        Rule.IN_NO_LANE: lambda: in_no_lane(observed, files.written_tests(observed.naming), records),
        Rule.ASSERTS_NOTHING: lambda: hollow.asserts_nothing(observed),
        Rule.DEAD_ASSERTION: lambda: hollow.dead_assertions(observed),
        Rule.ONLY_MOCKED: lambda: hollow.only_mocked(observed, modules),
        Rule.NO_CALLER: lambda: no_caller(files.code(base, modules, settings)),
        Rule.QUIET_MARKER: lambda: quiet_markers(observed, files.texts(observed.settings_file)),
    }
    findings = [finding for rule, find in rules.items() if rule not in not_checked for finding in find()]
    unwatched = {case.test for case in observed.cases if not case.passed}
    if unwatched:
        findings.append(_not_run(observed))
    result, record = conclude(
        [*findings, *sorted(files.gaps, key=str)], not_checked, unwatched, reasons, update=request.update
    )
    if record is not None:
        save_reasons(project.root, record)
    return result


def _not_run(observed: Observed) -> Finding:
    count = sum(not case.passed for case in observed.cases)
    were, their = ("was", "its") if count == 1 else ("were", "their")
    gpu = f" ({len(observed.gpu_tests)} for a GPU)" if observed.gpu_tests else ""
    message = f"{count} of {counted(len(observed.cases), 'test')} {were} skipped, deselected or xfailed{gpu}"
    return Finding("not-run", Level.NOTE, f"{message}, so {their} checks were not watched.")


def _observe(
    snapshot: Snapshot, request: Request, settings: Settings, files: "_Files", modules: dict[str, str]
) -> Observed:
    config = snapshot.project.config
    tests = config.tests if settings.tests is None else settings.tests
    suite = Suite((*config.pytest_options, *tests), python=request.python)
    with Workshop(snapshot) as workshop, workshop.crew(suite, jobs=1) as crew:
        observed = observe(crew, [path for path in files.paths if path.endswith(".py")], settings.checks)
        return (
            observed
            if Rule.ONLY_MOCKED in settings.disable
            else with_child_processes(crew, observed, modules)
        )


class _Files:
    """The project's own, by path from its root."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.gaps: list[Finding] = []
        prefix, top = snapshot.prefix, snapshot.repository.top
        inside = (path for path in snapshot.files if path.startswith(prefix) and (top / path).is_file())
        self.paths = [path.removeprefix(prefix) for path in inside]

    def _read(self, path: str) -> bytes:
        return self._snapshot.read(self._snapshot.prefix + path)

    @cached_property
    def _python(self) -> list[str]:
        """Without the projects inside this one, such as examples and fixtures, unless they hold sources."""
        modules = self._snapshot.project.layout.modules
        marked = {posixpath.dirname(p) + "/" for p in self.paths if posixpath.basename(p) in _PROJECT_FILES}
        others = tuple(folder for folder in marked if not any(path.startswith(folder) for path in modules))
        return [path for path in self.paths if path.endswith(".py") and not path.startswith(others)]

    def _trees(self, paths: Iterable[str], rule: Rule | None) -> Iterator[tuple[str, ast.Module]]:
        for path in paths:
            if tree := parse(self._read(path)):
                yield path, tree
            elif rule:
                remedy = "Mend it, or install mutgate on a Python as new as the project's."
                self.gaps.append(
                    Finding(rule.value, Level.UNCHECKED, "It does not parse.", path, 1, path, remedy)
                )

    def written_tests(self, naming: Naming) -> dict[str, int]:
        modules = self._snapshot.project.layout.modules
        paths = (path for path in self._python if is_test_file(path, naming) and path not in modules)
        trees = self._trees(paths, Rule.IN_NO_LANE)
        return {
            test: line for path, tree in trees for test, line in written_tests(path, tree, naming).items()
        }

    def texts(self, settings_file: str | None) -> dict[str, str]:
        paths = [*self._python, *filter(self.paths.__contains__, [settings_file or ""])]
        return {path: self._read(path).decode(errors="replace") for path in paths}

    def code(self, base: str, modules: dict[str, str], settings: Settings) -> Code:
        repository, prefix = self._snapshot.repository, self._snapshot.prefix
        tests = {path for path in self._python if is_test_code(path) and path not in modules}
        scripts = (path for path in self._python if path not in tests and path not in modules)
        before = {}
        for path in repository.changed_since(base):
            if (
                path.endswith(".py")
                and path.startswith(prefix)
                and not is_test_code(path.removeprefix(prefix))
            ):
                old = repository.bytes_at(base, repository.top / path)
                before[path.removeprefix(prefix)] = None if old is None else parse(old)
        product = dict([*self._trees(modules, Rule.NO_CALLER), *self._trees(scripts, None)])
        return Code(
            product,
            dict(self._trees(tests, None)),
            modules,
            before,
            self._words(),
            settings.public,
            self._documented(),
        )

    def _documented(self) -> set[str]:
        pages = (self._read(path) for path in self.paths if path.endswith((".rst", ".md")))
        return {name for page in pages for name in _API_REFERENCE.findall(page.decode(errors="replace"))}

    def _words(self) -> set[str]:
        """Names that are called, or follow a colon or a dot, as in an entry point or a template."""
        pyproject = read_toml(self._snapshot.project.root / "pyproject.toml").values
        pyproject.get("tool", {}).pop("mutgate", None)  # a guard's target is no caller
        others = (p for p in self.paths if p.endswith(_CONFIGURATION + _TEMPLATES) and p != "pyproject.toml")
        texts = (
            self._read(path)[:MEGABYTE].decode(errors="replace") for path in others if not is_test_code(path)
        )
        return {
            word
            for text in (str(pyproject), *texts)
            for word in re.findall(r"(?<=\w[:.])\w+|\b\w+(?=\()", text)
        }
