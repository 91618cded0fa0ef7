"""Compares the fork runner with plain pytest on generated projects, and shrinks any that disagrees.

With an odd seed, the fork runner starts from the cache of the project as it was before an edit.

.venv/bin/python scripts/compare_runners.py 0 300      the seeds from 0 to 299
"""

import argparse
import os
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from generated_projects import build, compare, design, shrink


def try_seed(seed: int, shrinks: bool) -> tuple[int, bool]:
    """How many mutants were compared, and whether the runners agree on all of them."""
    with tempfile.TemporaryDirectory() as parent:

        def new_folder() -> Path:
            return Path(tempfile.mkdtemp(dir=parent))

        earlier = design(seed).earlier(random.Random(seed)) if seed % 2 else None
        project = build(design(seed), new_folder(), earlier)
        if project is None:
            print(f"seed {seed}: its tests cannot pass", flush=True)
            return 0, False
        count, differing = compare(project)
        if differing and shrinks:
            project = build(shrink(design(seed), new_folder), new_folder())
            differing = compare(project)[1] or differing
        if differing:
            shown = ["app.py", *sorted(f"tests/{path.name}" for path in project.root.glob("tests/test_*.py"))]
            files = (f"--- {name}\n{project.read(name)}" for name in shown)
            print("\n".join([f"seed {seed} disagrees:", *differing, *files]), flush=True)
        return count, not differing


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Not threads, since multiprocessing loses an exit code if one starts a process while another waits.
    with ProcessPoolExecutor(options.jobs) as processes:
        seeds = range(options.first, options.end)
        results = list(processes.map(partial(try_seed, shrinks=not options.no_shrink), seeds))
    agreeing = sum(agrees for _, agrees in results)
    mutants = sum(count for count, _ in results)
    print(f"{agreeing} of {len(results)} projects agree, on {mutants} mutants in all.")
    sys.exit(agreeing < len(results))


if __name__ == "__main__":
    main()
