"""Which files pytest may collect, read from its arguments and settings. In doubt, more of them."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from mutgate.project.layout import is_test_name, is_within, normal_path
from mutgate.project.pytest_settings import PYTEST_SETTINGS, pytest_settings

# Each brings tests, plugins or settings that no import leads to.
_UNSEEN_OPTION = re.compile(
    r"--x?doctest[\w-]*|--markdown-docs|--codeblocks|--nb(val|make)|--ds\b|--config-file|python_files|addopts"
    r"|--(flake8|mypy|pylint|ruff|black|isort|pycodestyle)\b|(?<!\S)(-c|@\S+|-p\s*+(?!no:)\w+)"
)
_UNSEEN_SETTING = re.compile(r"pytest11|DJANGO_SETTINGS_MODULE")
_FLAGS, _OPTIONS_WITH_VALUE = ("-x", "-q", "-v", "-s"), ("-m", "-k", "-p")


def _words(value: Any) -> list[str]:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return [word.strip("\"'") for word in text.split()]


class Collecting:
    """Paths are from the top of the repository. A suite is pytest's arguments."""

    def __init__(self, top: Path, prefix: str, files: Collection[str], suites: set[tuple[str, ...]]) -> None:
        self._prefix, self._files = prefix, files
        arguments = [word for suite in sorted(suites) for word in suite]
        # pytest takes one file of settings, from the folders around its arguments. Here they all count.
        starts = {prefix.rstrip("/"), *self._existing(arguments)}
        settings = [
            top / path
            for path in sorted(files)
            if posixpath.basename(path) in (*PYTEST_SETTINGS, "setup.py")
            and any(is_within(start, posixpath.dirname(path) or ".") for start in starts)
        ]
        tables = [pytest_settings(file) for file in settings if file.name != "setup.py"]
        self._patterns = [word for table in tables for word in _words(table.get("python_files", ""))]
        self._added = [word for table in tables for word in _words(table.get("addopts", ""))]
        self._added += _words(os.environ.get("PYTEST_ADDOPTS", ""))
        self._named = set(self._existing([*arguments, *self._added]))
        self._roots = {suite: self._roots_of(suite) for suite in suites}
        texts = " ".join(file.read_text("utf-8", "replace") for file in settings)
        found = _UNSEEN_OPTION.search(" ".join([*arguments, *self._added])) or _UNSEEN_SETTING.search(texts)
        documents = (path for path in sorted(self._named) if path.endswith((".rst", ".txt")))
        self.unseen = found[0] if found else next(documents, None)

    def _existing(self, words: Iterable[str]) -> Iterator[str]:
        for word in words:
            path = normal_path(self._prefix + word.partition("::")[0])
            if any(is_within(file, path) for file in self._files):
                yield path

    def _roots_of(self, suite: Sequence[str]) -> list[str]:
        roots, words = [], iter(suite)
        for word in words:
            if word in _OPTIONS_WITH_VALUE:
                next(words, None)
            elif word not in _FLAGS and not re.match(r"--[\w-]+=", word):
                # What follows an unknown option may be its value.
                roots += list(self._existing([word])) or ["."]
        return [*roots, *self._existing(self._added)] if roots and "--pyargs" not in self._added else ["."]

    def is_named_as_test(self, path: str) -> bool:
        is_configured = any(fnmatch(f"/{path}", f"*/{pattern}") for pattern in self._patterns)
        return is_test_name(path) or is_configured or path in self._named

    def suites_of(self, path: str) -> set[tuple[str, ...]]:
        """Those that may load the file, if it is a test file or a conftest.py."""
        folder, name = posixpath.split(path)
        return {
            suite
            for suite, roots in self._roots.items()
            for root in roots
            if is_within(path, root) or (name == "conftest.py" and is_within(root, folder or "."))
        }
