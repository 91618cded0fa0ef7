"""Names the unreached code that the GPU tests, which the cpu lane leaves out, seem to reach."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mutgate.engine.job import Job
from mutgate.errors import Unreadable
from mutgate.gates.naming import some
from mutgate.mutants.model import Function, Mutant, split_lines
from mutgate.results.verdict import Verdict
from mutgate.selection.syntax_of_tests import functions, names_in
from mutgate.worker.node_id import NodeId
from mutgate.workspace.snapshot import Snapshot
from mutgate.workspace.syntax import Parse

_REASON = "only GPU tests seem to reach it"


def name_gpu_only_code(
    job: Job, mutants: Sequence[Mutant], gpu_tests: Sequence[str], snapshot: Snapshot, parse: Parse
) -> None:
    """Those tests cannot run here, so it goes by the names that they use, and that the named code uses."""
    unreached = [
        each
        for each in mutants
        if each.id in job.verdicts and job.verdicts[each.id].verdict is Verdict.UNREACHED
    ]
    functions_left = {(each.path, each.function) for each in unreached if each.function}
    names = set(_names_used(gpu_tests if functions_left else (), snapshot, parse))
    reached: set[tuple[str, Function]] = set()
    while found := {pair for pair in functions_left - reached if _is_named(pair[1].name, names)}:
        reached |= found
        for path, function in found:
            lines = split_lines(job.sources[path].text)[function.line - 1 : function.last_line]
            names.update(re.findall(r"\w+", "".join(lines)))
    for mutant in (each for each in unreached if (each.path, each.function) in reached):
        job.verdicts[mutant.id] = replace(job.verdicts[mutant.id], reason=_REASON)
    for path in sorted({path for path, _ in reached}):
        listed = some(sorted(function.name for each, function in reached if each == path))
        table = f'[tool.mutgate.scopes."{snapshot.project.layout.module_name(path)}"]'
        job.notes.append(
            f"In {path}, only GPU tests seem to reach code in {listed}, and the cpu lane leaves them out."
            f' To gate it with them, set lane = "gpu" under {table}.'
        )


def _is_named(function: str, names: set[str]) -> bool:
    """Python or torch calls some methods of a class unasked."""
    owner, _, name = function.rpartition(".")
    return (
        owner.rpartition(".")[2] if name.endswith("__") or name in ("forward", "backward") else name
    ) in names


def _names_used(tests: Sequence[str], snapshot: Snapshot, parse: Parse) -> Iterator[str]:
    """By the tests, and by the fixtures and helpers of their own files."""
    wanted = {NodeId.of(each)[:2] for each in tests}
    for path in snapshot.project.layout.tests:
        if own := {name for file, name in wanted if f"/{path}".endswith(f"/{file}")}:
            with contextlib.suppress(Unreadable):
                yield from _closure(parse(path, snapshot.read(snapshot.prefix + path)), own)


def _closure(module: ast.Module, tests: set[str]) -> set[str]:
    left, names = dict(functions(module)), set[str]()
    while found := [name for name in left if name in tests or name.rpartition("::")[2] in names]:
        names.update(*(names_in(left.pop(name)) for name in found))
    return names
