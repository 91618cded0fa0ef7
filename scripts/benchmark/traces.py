"""Where a run's time went, from its trace alone."""

import json
from collections import Counter
from collections.abc import Container
from pathlib import Path

_WORKERS = 2


def summarise_trace(path: Path, ids: Container[str], suite_seconds: float) -> dict:
    """The floor is one suite run, a killing test for each killed mutant and each survivor's covering tests.

    Those are timed in the coverage run, and shared among the workers. Each of `ids` counts by its last trial.
    """
    events = list(map(json.loads, path.read_text().splitlines()))
    trials = (event for event in events if event["event"] == "mutant" and "runs" in event)
    mutants = {trial["mutant"]: trial for trial in trials if trial["mutant"] in ids}.values()
    seconds: Counter[str] = Counter()
    for event in events:
        if event["event"] == "server":
            seconds["starting servers, and their earlier tests"] += event.get("seconds", 0)
        elif event["event"] == "phase" and event["phase"] == "running the unedited tests":
            seconds["the coverage run"] += event["seconds"]
    for mutant in filter(lambda each: each["route"], mutants):
        cause = mutant["slower_because"][-1].partition(" (")[0] if mutant["slower_because"] else ""
        seconds[", ".join(filter(None, (mutant["verdict"], mutant["route"], cause)))] += mutant["seconds"]
    wall = events[-1]["at"]
    floor = suite_seconds + sum(mutant["least_seconds"] for mutant in mutants) / _WORKERS
    return {
        "suite": suite_seconds,
        "floor": round(floor, 2),
        "times_the_floor": round(wall / floor, 1),
        "whole_suite_runs": round(sum(each["whole_suite_runs"] for each in mutants)),
        "percent_of_time": {
            name: round(100 * value / seconds.total()) for name, value in seconds.most_common()
        },
    }
