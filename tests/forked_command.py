"""mutgate's entry point, for a forked process. Importing libcst takes longer than most commands do."""

import os
import posix
import sys
import tempfile
import threading

from mutgate import cli

_COMMANDS = (
    "run",
    "ratchet",
    "verify",
    "stubs",
    "show",
    "scopes",
    "guard.steps",
    "audit.steps",
    "check.steps",
)
PRELOADED = [
    *(f"mutgate.commands.{name}" for name in _COMMANDS),
    *("mutgate.cli.output", "mutgate.mutants.generate", "mutgate.mutants.stubs", "mutgate.mutants.wrong"),
    *("mutgate.cli.run", "mutgate.cli.diff", "mutgate.selection.edits_of_change", "mutgate.edits.old_gaps"),
]


def main(arguments, folder, environment, measures_supervisor, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
    if environment.get("COVERAGE_PROCESS_CONFIG") != "":
        if not measures_supervisor:
            os.environ.pop("COVERAGE_PROCESS_CONFIG", None)
        cli.main(arguments, prog_name="mutgate")
    sys.settrace(None)  # this test wants no coverage, and the fork server was started with it
    threading.settrace(None)
    try:
        cli.main(arguments, prog_name="mutgate")
    except SystemExit as ended:
        sys.stdout.flush()
        sys.stderr.flush()
        posix._exit(ended.code or 0)  # coverage would save its data in os._exit
