"""One measurement from several result files: the shards of a plan, or runs of different lanes or scopes."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mutgate.errors import CannotCheck
from mutgate.results.measurement import Measurement, ModuleResult, Shard
from mutgate.results.verdict import UNTRIED, Judgement, Verdict
from mutgate.wording import counted

_SAME_OPTIONS = "Run every job with the same mutgate and the same --mutants, --runner and configuration."
_SAME_PLAN = "Give every shard the same N, --scope, --lane and --since, and leave out older files."


def merge_results(results: Sequence[tuple[str, Measurement]], tree: str) -> Measurement:
    """Each result comes with its file's name."""
    pieces: dict[str, list[tuple[str, ModuleResult]]] = defaultdict(list)
    for name, result in results:
        if result.tree != tree:
            raise CannotCheck(
                f"{name} was measured on another tree.", "Check out the same commit, or measure again."
            )
        if result.arguments:
            cause = f"{name} was measured with pytest arguments: {shlex.join(result.arguments)}."
            raise CannotCheck(cause, "A baseline needs the whole selection. Measure again without `--`.")
        if result.shard and result.unfinished:
            raise CannotCheck(f"{name} was cut short: {result.unfinished}.", "Run that shard again.")
        for module in result.modules:
            pieces[module.path].append((name, module))
    for alike in pieces.values():
        _require_comparable(alike)
    _require_whole_plans([(name, result.shard) for name, result in results if result.shard])
    modules = tuple(_joined(pieces[path]) for path in sorted(pieces))
    measurements = [result for _, result in results]
    pending = sum(len(module.having(Verdict.PENDING)) for module in modules)
    reasons = (each.unfinished for each in measurements if each.unfinished)
    seconds: Counter[str] = Counter()
    for each in measurements:
        seconds.update(each.seconds)
    return Measurement(
        tree,
        modules,
        left_out={
            path: why for each in measurements for path, why in each.left_out.items() if path not in pieces
        },
        notes=tuple(
            dict.fromkeys([*(note for each in measurements for note in each.notes), *_mixed(pieces)])
        ),
        # One run's gap may be filled by another: a machine with no device leaves the gpu lane pending.
        unfinished=next(reasons, f"no file has a verdict for {counted(pending, 'mutant')}")
        if pending
        else None,
        reused=sum(each.reused for each in measurements),
        seconds=dict(seconds),
        unreadable={path: why for each in measurements for path, why in each.unreadable.items()},
    )


def _require_comparable(alike: Sequence[tuple[str, ModuleResult]]) -> None:
    first_name, first = alike[0]
    for name, module in alike[1:]:
        if module.stamp != first.stamp:
            cause = (
                f'{first.path} has the stamp "{first.stamp}" in {first_name} and "{module.stamp}" in {name}.'
            )
            raise CannotCheck(cause, _SAME_OPTIONS)
        if [each.id for each, _ in module.verdicts] != [each.id for each, _ in first.verdicts]:
            raise CannotCheck(
                f"{first.path} has other mutants in {name} than in {first_name}.", _SAME_OPTIONS
            )


def _require_whole_plans(shards: Sequence[tuple[str, Shard]]) -> None:
    """There may be several, such as one for each lane."""
    plans: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    for name, shard in shards:
        names = plans[shard.plan, shard.count]
        if shard.number in names:
            cause = f"Shard {shard.number}/{shard.count} is repeated: {names[shard.number]} and {name}."
            raise CannotCheck(cause, "Give each shard's file once.")
        names[shard.number] = name
    gaps = [(count, names) for (_, count), names in plans.items() if len(names) < count]
    if len(gaps) > 1:
        one, other = (min(names.values()) for _, names in gaps[:2])
        raise CannotCheck(f"{other} is from another plan than {one}, and neither plan is whole.", _SAME_PLAN)
    for count, names in gaps:
        missing = ", ".join(f"{number}/{count}" for number in range(1, count + 1) if number not in names)
        cause = f"Missing from the plan of {min(names.values())}: shard {missing}."
        raise CannotCheck(cause, "Run what is missing, and give ratchet every shard's file.")


def _joined(alike: Sequence[tuple[str, ModuleResult]]) -> ModuleResult:
    judgements: dict[str, Judgement] = {}
    judged_in: dict[str, str] = {}
    for name, module in alike:
        for mutant, judgement in module.verdicts:
            if judgement.verdict in UNTRIED:
                continue
            if mutant.id in judged_in:
                cause = (
                    f"{module.path} is repeated: {judged_in[mutant.id]} and {name} both judge {mutant.id}."
                )
                raise CannotCheck(cause, "Give files whose lanes, scopes or shards do not overlap.")
            judgements[mutant.id], judged_in[mutant.id] = judgement, name
    platform = next((module.platform for _, module in alike if module.platform), "")
    return replace(alike[0][1].amended(judgements), platform=platform)


def _mixed(pieces: dict[str, list[tuple[str, ModuleResult]]]) -> list[str]:
    platforms = (sorted({module.platform for _, module in alike} - {""}) for alike in pieces.values())
    return [f"One module's shards ran with {' and '.join(each)}." for each in platforms if len(each) > 1]
