"""A measurement on disk: `.mutgate/latest.json`, and what `run --output` writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mutgate.errors import CannotCheck
from mutgate.files import digest, read_json, require_format, state_folder, write_text
from mutgate.mutants.model import Source
from mutgate.project.config import Lane
from mutgate.results.measurement import Measurement, ModuleResult, Shard
from mutgate.results.rows import judgement_from, judgement_row, mutant_from, mutant_row

FORMAT = 1
_REMEDY = "Make it again with `mutgate run --output`."


def save_latest(root: Path, measurement: Measurement) -> None:
    write_result(state_folder(root) / "latest.json", measurement)


def load_latest(root: Path) -> Measurement:
    path = root / ".mutgate/latest.json"
    if not path.exists():
        raise CannotCheck("Nothing has been measured here yet.", "Run `mutgate run` first.")
    return read_result(path, "Run `mutgate run` again.")


def latest_or_none(root: Path) -> Measurement | None:
    try:
        return load_latest(root)
    except CannotCheck:
        return None


def write_result(path: Path, measurement: Measurement) -> None:
    tests: dict[str, int] = {}
    groups: dict[tuple[str, ...], int] = {}

    def module_document(module: ModuleResult) -> dict[str, Any]:
        rows = [
            [
                mutant_row(mutant),
                judgement_row(judgement),
                groups.setdefault(judgement.covered_by, len(groups)),
            ]
            for mutant, judgement in module.verdicts
        ]
        return {
            **{key: getattr(module, key) for key in ("name", "lane", "stamp", "platform")},
            "source": asdict(module.source),
            "verdicts": rows,
        }

    modules = [module_document(module) for module in measurement.modules]
    # The first key is how a snapshot tells this file from one of the project's.
    document = {
        "mutgate": "result",
        "format": FORMAT,
        **{
            key: getattr(measurement, key)
            for key in ("tree", "left_out", "notes", "unfinished", "reused", "seconds", "python", "arguments")
        },
        "unreadable": measurement.unreadable,
        "is_of_a_change": measurement.is_of_a_change,
        "shard": measurement.shard and asdict(measurement.shard),
        "modules": modules,
        "groups": [[tests.setdefault(test, len(tests)) for test in group] for group in groups],
        "tests": list(tests),
        "checksum": _checksum(measurement),
    }
    write_text(path, json.dumps(document) + "\n")


def read_result(path: Path, remedy: str = _REMEDY) -> Measurement:
    document = read_json(path, remedy)
    if document.get("mutgate") != "result":
        raise CannotCheck(f"{path} is not a mutgate result file.", remedy)
    require_format(document, FORMAT, path, remedy)
    try:
        groups = [tuple(document["tests"][number] for number in group) for group in document["groups"]]
        measurement = Measurement(
            **{
                key: document[key]
                for key in ("tree", "left_out", "unfinished", "reused", "seconds", "python")
            },
            modules=tuple(_module_from(module, groups) for module in document["modules"]),
            notes=tuple(document["notes"]),
            arguments=tuple(document.get("arguments", ())),
            is_of_a_change=document.get("is_of_a_change", False),
            unreadable=document.get("unreadable", {}),
            shard=document["shard"] and Shard(**document["shard"]),
        )
    except (LookupError, TypeError, ValueError) as error:
        raise CannotCheck(f"{path} is damaged ({error!r}).", remedy) from error
    if _checksum(measurement) != document.get("checksum"):
        raise CannotCheck(f"{path} is damaged: its verdicts are not those that were written.", remedy)
    return measurement


def _module_from(document: dict[str, Any], groups: list[tuple[str, ...]]) -> ModuleResult:
    source = Source(**document["source"])
    verdicts = tuple(
        (mutant_from(source.path, mutant), judgement_from(judgement, groups[group]))
        for mutant, judgement, group in document["verdicts"]
    )
    return ModuleResult(
        document["name"], source, Lane(document["lane"]), document["stamp"], document["platform"], verdicts
    )


def _checksum(measurement: Measurement) -> str:
    verdicts = [f"{mutant.id} {judgement.verdict}" for _, mutant, judgement in measurement.verdicts()]
    return digest(verdicts, measurement.shard, measurement.unfinished)
