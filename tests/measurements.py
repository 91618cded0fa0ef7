"""Measurements made from real mutants and chosen verdicts, without running a test."""

from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, Lane, MutantSet
from mutgate.results.measurement import ModuleResult


def module_with(path, content, *judgements):
    """Its mutants take the judgements in turn."""
    source = Source.decode(path, content if isinstance(content, bytes) else content.encode())
    mutants = generate(source, Filters(), MutantSet.ALL)
    verdicts = tuple((mutant, judgements[n % len(judgements)]) for n, mutant in enumerate(mutants))
    return ModuleResult(path, source, Lane.CPU, "stamp", "platform", verdicts)
