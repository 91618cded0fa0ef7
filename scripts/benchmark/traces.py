"""Where a run's time went, from its trace alone."""

import json
from collections import Counter
from collections.abc import Container
from pathlib import Path

_WORKERS = 2


def summarise_trace(*paths: Path, ids: Container[str]) -> dict:
    """The limit is one killing test for each killed mutant and the covering tests for each survivor.

    It is timed in the coverage run, and shared among the workers. Each of `ids` counts by its last trial.
    """
    traces = [list(map(json.loads, path.read_text().splitlines())) for path in paths]
    events = [event for trace in traces for event in trace]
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
    wall = sum(trace[-1]["at"] for trace in traces)
    limit = sum(mutant["least_seconds"] for mutant in mutants) / _WORKERS
    return {
        "limit": round(limit, 2),
        "times_the_limit": round(wall / limit, 1),
        "percent_needing_whole_suite": round(
            100 * sum(each["whole_suite"] for each in mutants) / len(mutants), 1
        ),
        "percent_of_time": {
            name: round(100 * value / seconds.total()) for name, value in seconds.most_common()
        },
    }
