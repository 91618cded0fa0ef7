"""What the audit's rules read in the project's files."""

import ast
import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from mutgate.errors import Unreadable
from mutgate.files import MEGABYTE
from mutgate.gates.audit.callers import Code
from mutgate.gates.audit_settings import Rule, Settings
from mutgate.gates.findings import Finding, Level
from mutgate.project.layout import is_test_code
from mutgate.project.pytest_settings import Naming
from mutgate.project.tables import read_toml
from mutgate.workspace.snapshot import Snapshot
from mutgate.workspace.syntax import Parse

_PROJECT_FILES = ("pyproject.toml", "setup.py", "pytest.ini", "pytest.toml")
_CONFIGURATION = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".sh", "Dockerfile", "Procfile", "Makefile")
# Sphinx's autodoc and mkdocstrings.
_API_REFERENCE = re.compile(r"(?m)^\s*(?:\.\. auto(?:module|class|function)::|:::) +([\w.]+)")
_TEMPLATES = (".html", ".jinja", ".jinja2", ".j2")


class AuditedFiles:
    """The project's own, by path from its root."""

    def __init__(self, snapshot: Snapshot, parse: Parse) -> None:
        self._snapshot, self._parse = snapshot, parse
        self.gaps: list[Finding] = []
        self.paths = [path for path in snapshot.project_files() if (snapshot.project.root / path).is_file()]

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
            try:
                yield path, self._parse(path, self._read(path))
            except Unreadable as error:
                # A script or a helper that the project's own Python cannot parse calls nothing.
                if rule:
                    self.gaps.append(
                        Finding(rule.value, Level.UNCHECKED, error.cause, path, 1, path, error.remedy)
                    )

    def test_files(self, naming: Naming, rule: Rule | None) -> dict[str, ast.Module]:
        modules = self._snapshot.project.layout.modules
        paths = (path for path in self._python if naming.is_file(path) and path not in modules)
        return dict(self._trees(paths, rule))

    def texts(self, settings_file: str | None) -> dict[str, str]:
        paths = [*self._python, *filter(self.paths.__contains__, [settings_file or ""])]
        return {path: self._read(path).decode(errors="replace") for path in paths}

    def code(self, base: str, modules: dict[str, str], settings: Settings) -> Code:
        repository, prefix = self._snapshot.repository, self._snapshot.prefix
        tests = self._snapshot.project.layout.tests.intersection(self._python)
        scripts = (path for path in self._python if path not in tests and path not in modules)
        before: dict[str, ast.Module | None] = {}
        for path in repository.changed_since(base):
            if (
                path.endswith(".py")
                and path.startswith(prefix)
                and not is_test_code(path.removeprefix(prefix))
            ):
                old = repository.bytes_at(base, repository.top / path)
                before[path.removeprefix(prefix)] = None
                with contextlib.suppress(Unreadable):  # the change mends it, so all of its functions are new
                    before[path.removeprefix(prefix)] = None if old is None else self._parse(path, old)
        product = dict([*self._trees(modules, Rule.NO_CALLER), *self._trees(scripts, None)])
        return Code(
            product,
            dict(self._trees(sorted(tests), None)),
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
