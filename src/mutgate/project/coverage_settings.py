"""The lines that the project tells coverage.py to leave out."""

import contextlib
import warnings
from pathlib import Path

from mutgate.errors import CannotCheck

_FILES = (".coveragerc", "setup.cfg", "tox.ini", "pyproject.toml")
_DEFAULT = [r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(cover|COVER)"]


def excluded_lines(root: Path) -> list[str]:
    """As regular expressions."""
    if not any((root / name).is_file() and b"exclude_" in (root / name).read_bytes() for name in _FILES):
        return _DEFAULT
    import coverage  # imported late, since it is slow to load

    with contextlib.chdir(root), warnings.catch_warnings(action="ignore"):
        try:
            return coverage.Coverage(data_file=None).get_exclude_list()
        except coverage.CoverageException as error:
            raise CannotCheck(f"coverage.py cannot read its settings: {error}.", "Mend them.") from error
