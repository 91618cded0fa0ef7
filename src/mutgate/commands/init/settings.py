"""The configuration that a project cannot do without. An ordinary one needs none."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import tomlkit

_DEFAULT_MARKER = "gpu"
_GPU_MARKER = re.compile(rb"\bmark\.((?:(?:needs?|requires?|with|multi)_?)?(?:gpus?|cuda)(?:_only)?)\b")


def gpu_markers(test_files: Iterable[bytes]) -> list[str]:
    return sorted({name.decode() for content in test_files for name in _GPU_MARKER.findall(content)})


def needed_settings(markers: list[str], gpu_modules: Collection[str]) -> dict[str, Any]:
    """Much code can use a GPU and is tested without one, so a lane needs marked tests as well."""
    settings: dict[str, Any] = {}
    if markers and markers != [_DEFAULT_MARKER]:
        settings["gpu-marker"] = " or ".join(markers)
    if markers and gpu_modules:
        settings["scopes"] = {path: {"lane": "gpu"} for path in gpu_modules}
    return settings


def with_settings(pyproject: str, settings: dict[str, Any]) -> str:
    """Added at the end, which leaves each comment beside the table that it is about."""
    newline = "\r\n" if "\r\n" in pyproject else "\n"
    gap = "\n" * (1 if pyproject.endswith("\n") else 2) if pyproject else ""
    return pyproject + (gap + tomlkit.dumps({"tool": {"mutgate": settings}})).replace("\n", newline)
