"""The files in which pytest looks for its settings."""

from pathlib import Path
from typing import Any

from mutgate.project.tables import read_ini, read_toml

# In pytest's order of precedence, each with its table or section.
PYTEST_SETTINGS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def pytest_settings(file: Path) -> dict[str, Any]:
    section = PYTEST_SETTINGS[file.name]
    if file.suffix != ".toml":
        return read_ini(file, section) or {}
    table = read_toml(file).table(*section.split("."))
    return table.table("ini_options").values or table.values
