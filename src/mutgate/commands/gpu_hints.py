"""What `scopes` and `init` say of modules that look as if they need a GPU."""

from collections.abc import Iterable

from mutgate.gates.findings import Finding, Level
from mutgate.project.config import Lane
from mutgate.project.gpu_hints import gpu_reason
from mutgate.project.model import Module, Project


def gpu_hints(project: Project, modules: Iterable[Module]) -> dict[str, Finding]:
    """By path."""
    hints = {}
    for module in (each for each in modules if each.suite.lane is Lane.CPU and not each.excluded):
        if reason := gpu_reason((project.root / module.path).read_text("utf-8-sig", errors="replace")):
            message = f"Looks GPU-bound: it {reason}."
            table = f'[tool.mutgate.scopes."{module.name}"]'
            remedy = f'If its tests need a device, set lane = "gpu" under {table}.'
            hints[module.path] = Finding("gpu-hint", Level.NOTE, message, module.path, remedy=remedy)
    return hints
