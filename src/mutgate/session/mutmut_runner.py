"""The `mutmut` runner: stock `mutmut run`, one module at a time, inside a worktree."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import tomlkit

from mutgate import log
from mutgate.engine.job import Job
from mutgate.errors import CannotCheck
from mutgate.execution.limits import mutant_limits
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import Command, Edit, Limits
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Judgement, Verdict
from mutgate.wording import counted

_FOLDER = "mutants-of-mutgate"
# mutmut itself calls pytest's internal error a kill and SIGKILL a segfault. Neither is an answer.
_VERDICTS = {
    0: Verdict.SURVIVED,
    **dict.fromkeys((1, -11), Verdict.KILLED),
    **dict.fromkeys((5, 33), Verdict.UNREACHED),
    **dict.fromkeys((24, -24, 36, 152, 255), Verdict.TIMEOUT),
}


def run_stock(job: Job, pool: WorkerPool, coverage_run: CoverageRun, mutants: Sequence[Mutant]) -> None:
    """mutmut's children all see one device, so in the gpu lane each worker takes whole modules."""
    modules = iter([(path, list(group)) for path, group in groupby(mutants, lambda mutant: mutant.path)])

    def serve(worker: Worker) -> None:
        for path, listed in modules:
            _run_module(job, pool, worker, coverage_run, path, listed)

    with job.phase("running mutmut"):
        pool.in_parallel(
            [partial(serve, each) for each in pool.workers[: None if pool.config.devices else 1]]
        )


def _run_module(
    job: Job, pool: WorkerPool, worker: Worker, coverage_run: CoverageRun, path: str, mutants: list[Mutant]
) -> None:
    meta, jobs = f"{_FOLDER}/{path}.meta", 1 if pool.config.devices else pool.config.jobs
    arguments = ("python", "-m", "mutmut", "run", "--max-children", str(jobs))
    config = pool.config.scratch.snapshot.project.config
    memory = mutant_limits(config, coverage_run.peak_memory, pool.config.jobs).memory
    edits = _edits(job, pool, coverage_run, path)
    result = worker.run(Command(arguments, Limits(memory * (jobs + 1)), edits, keep=(meta,)))
    try:
        codes = json.loads(result.kept[meta])["exit_code_by_key"]
    except (KeyError, ValueError):
        codes = {}
    untested = all(code is None for code in codes.values()) and not _is_reached(pool, coverage_run, mutants)
    # mutmut exits 0 after losing verdicts, so they are counted against the mutants.
    missing = [mutant for mutant in mutants if codes.get(mutant.mutmut_name) is None]
    if missing and not untested:
        raise CannotCheck(
            f"mutmut gave no verdict for {len(missing)} of {counted(len(mutants), 'mutant')} of {path}.",
            "Mend what it says, or use the fork runner.",
            result.output_tail(),
        )
    for mutant in mutants:
        code = codes.get(mutant.mutmut_name)
        verdict = Verdict.UNREACHED if untested else _VERDICTS.get(code, Verdict.INCONCLUSIVE)
        log.mutant_event(mutant.id, f"{path}:{mutant.line}", verdict, "by mutmut")
        job.verdicts[mutant.id] = Judgement(verdict, reason="" if untested else f"mutmut's exit code {code}")


def _is_reached(pool: WorkerPool, coverage_run: CoverageRun, mutants: list[Mutant]) -> bool:
    """mutmut gives up on a module that no test runs, rather than say so of each mutant."""
    slots = {pool.config.slots.reach_slot(mutant) for mutant in mutants}
    return bool(coverage_run.tests_marking(slots))


def _edits(job: Job, pool: WorkerPool, coverage_run: CoverageRun, path: str) -> tuple[Edit, ...]:
    snapshot = pool.config.scratch.snapshot
    config, root = snapshot.project.config, pool.config.scratch.master / snapshot.prefix
    pyproject = root / "pyproject.toml"
    document = tomlkit.parse(pyproject.read_text(encoding="utf-8-sig") if pyproject.exists() else "").unwrap()
    left_out = (
        [] if pool.config.devices else [f"--deselect={test}" for test in coverage_run.selected.gpu_tests]
    )
    document.setdefault("tool", {})["mutmut"] = {
        **config.of_mutmut_runner,
        # CUDA cannot be used in a fork of the process in which mutmut has run the tests.
        **({"process_isolation": "spawn"} if pool.config.devices else {}),
        "source_paths": [path],
        "mutants_dir": _FOLDER,
        "also_copy": sorted(entry.name for entry in root.iterdir()),
        "do_not_mutate_patterns": list(config.filters.patterns),
        "disable_mutation_types": list(config.filters.disabled_types),
        "pytest_add_cli_args": [*coverage_run.selected.added_arguments, *left_out],
        "pytest_add_cli_args_test_selection": list(pool.config.arguments),
    }
    return (Edit(f"{snapshot.prefix}pyproject.toml", tomlkit.dumps(document).encode()),)
