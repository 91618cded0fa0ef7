"""Times mutgate beside other tools on real projects. Run it on an idle machine.

python scripts/benchmark cold                 against `mutmut run`, on the same mutants
python scripts/benchmark floor                against the least that verdicts need, and where the time goes
python scripts/benchmark all-mutants          the same, with --mutants all
python scripts/benchmark dozen                a dozen mutants by id, against one run of the suite
python scripts/benchmark peers                against irradiate and moonbuggy, by mutants a second
python scripts/benchmark reruns               with nothing changed, then with one function edited
python scripts/benchmark changes              releases replayed as pull requests: diff, and the cached ratchet
python scripts/benchmark scale                a generated project, then ten times as large
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import comparisons
from changes import HISTORIES, replay
from corpus import CORPUS, prepare

KINDS = {
    "cold": comparisons.cold,
    "floor": comparisons.floor,
    "all-mutants": comparisons.all_mutants,
    "dozen": comparisons.dozen,
    "peers": comparisons.peers,
    "reruns": comparisons.reruns,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kinds", nargs="+", choices=[*KINDS, "changes", "scale"])
    parser.add_argument(
        "--project", action="append", choices={**CORPUS, **HISTORIES}, help="repeatable; default: all"
    )
    parser.add_argument("--python", default=sys.executable, help="for the projects' environments")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "benchmark-of-mutgate"))
    parser.add_argument("--mutants", type=int, default=100_000, help="in the larger generated project")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in (options.project or CORPUS) if KINDS.keys() & options.kinds else ():
        project = prepare(name, options.folder, options.python)
        for kind in filter(KINDS.get, options.kinds):
            print(json.dumps({"project": name, kind: KINDS[kind](project)}), flush=True)
    for name in (options.project or HISTORIES) if "changes" in options.kinds else ():
        for result in replay(name, options.folder, options.python):
            print(json.dumps(result), flush=True)
    if "scale" in options.kinds:
        print(json.dumps({"scale": comparisons.scale(options.folder, options.mutants)}))


main()
