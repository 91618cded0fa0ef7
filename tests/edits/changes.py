"""The edits between two versions of some files."""

import ast

from parsing import parse

from mutgate.cache.mutants import MutantRequest
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, MutantSet, NoiseKind
from mutgate.selection.change import Change
from mutgate.selection.edits_of_change import find_edits
from mutgate.workspace.snapshot import take_snapshot

PATH = "shop/a.py"


def found(project, before, after):
    """Each version is the text of one module, or texts by path."""
    before, after = (each if isinstance(each, dict) else {PATH: each} for each in (before, after))
    project.write({"shop/__init__.py": "", **before})
    project.commit()
    for path in before.keys() - after.keys():
        (project.root / path).unlink()
    project.write(after)
    filters = Filters(skip=tuple(NoiseKind))
    requests = {
        path: MutantRequest(source(project, path), filters, MutantSet.EXTENDED)
        for path in after
        if path.endswith(".py")
    }
    return find_edits(Change.since(take_snapshot(project.root), "HEAD"), requests, parse)


def source(project, path=PATH):
    return Source.decode(path, (project.root / path).read_bytes())


def live(project, before, after):
    return [each for each in found(project, before, after).edits if not each.skipped]


def program(text):
    return ast.dump(ast.parse(text)).replace("orelse=[Pass()]", "orelse=[]")
