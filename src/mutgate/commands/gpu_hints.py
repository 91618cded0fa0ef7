"""What `scopes` and `init` say of modules that look as if they need a GPU."""

from collections.abc import Iterable

from mutgate.gates.findings import Finding, Level
from mutgate.mutants.model import Source
from mutgate.project.config import Lane
from mutgate.project.gpu_hints import gpu_reason
from mutgate.project.model import Module, Project


def gpu_hints(project: Project, modules: Iterable[Module]) -> dict[str, Finding]:
    """By path."""
    hints = {}
    for module in (each for each in modules if each.suite.lane is Lane.CPU and not each.excluded):
        source = Source.decode(module.path, (project.root / module.path).read_bytes())
        if reason := gpu_reason(source.text):
            message = f"Looks GPU-bound: it {reason}."
            table = f'[tool.mutgate.scopes."{module.name}"]'
            remedy = f'If its tests need a device, set lane = "gpu" under {table}.'
            hints[module.path] = Finding("gpu-hint", Level.NOTE, message, module.path, remedy=remedy)
    return hints
