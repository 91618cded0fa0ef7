"""Source files that a coverage report lacks, as coverage.py would count them."""

import contextlib
import warnings
from collections.abc import Iterable
from pathlib import Path

import coverage
from coverage.files import GlobMatcher, prep_patterns

from mutgate.errors import CannotCheck
from mutgate.gates.floors.report import FileCoverage, Share

_OMITTED_BY_COVDEFAULTS = ["*/__main__.py", "*/setup.py"]


def count_unreported(root: Path, paths: Iterable[str]) -> dict[str, FileCoverage]:
    """Without the files that coverage's configuration omits."""
    # coverage finds its configuration, and anchors its patterns, in the working folder.
    with contextlib.chdir(root), warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as held:
        try:
            counter = coverage.Coverage(data_file=None, branch=True)
            # Plugins are the project's code, and are installed in its environment rather than ours.
            if "covdefaults" in counter.config.plugins:
                counter.config.run_omit += _OMITTED_BY_COVDEFAULTS
            counter.set_option("run:plugins", [])
            held.callback(counter.get_data().close, force=True)
            counter.get_data().add_arcs({})
            return {path: _count(counter, root / path) for path in _wanted(counter, root, paths)}
        except (coverage.CoverageException, SyntaxError, UnicodeError) as error:
            cause = f"coverage.py cannot count the files that the report lacks: {error}"
            remedy = (
                "Mend that, or omit the file in coverage's configuration. For newer syntax, install mutgate"
                " with a Python as new as the project's."
            )
            raise CannotCheck(cause, remedy) from error


def _wanted(counter: coverage.Coverage, root: Path, paths: Iterable[str]) -> list[str]:
    config = counter.config
    run_include = [] if config.source or config.source_pkgs else config.run_include
    rules = (
        (config.run_omit, False),
        (config.report_omit, False),
        (run_include, True),
        (config.report_include, True),
    )
    matchers = [(GlobMatcher(prep_patterns(patterns)), must) for patterns, must in rules if patterns]
    return [path for path in paths if all(each.match(str(root / path)) == must for each, must in matchers)]


def _count(counter: coverage.Coverage, file: Path) -> FileCoverage:
    statements = counter.analysis2(str(file))[1]
    branches = sum(exits for exits, _ in counter.branch_stats(str(file)).values())
    return FileCoverage(Share(0, len(statements)), Share(0, branches), is_absent=True)
