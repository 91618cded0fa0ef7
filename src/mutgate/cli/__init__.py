"""The command line. Each command's module imports its machinery only when it runs, to keep `--help` quick."""

import contextlib
import gc
import importlib
import signal
import sys
import tempfile
import traceback
from typing import Any

import click

from mutgate import log
from mutgate.cli.streams import guard_streams
from mutgate.errors import DEEPEST_RECURSION, CannotCheck

_COMMANDS = (
    *("diff", "check", "run", "ratchet", "floors", "report", "show", "verify"),
    *("scopes", "plan", "stubs", "guard", "audit", "init"),
)
_CANNOT_CHECK, _INTERRUPTED = 2, 130
# Syntax trees are many objects and no garbage; at the default the collector takes a fifth of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"mutgate.cli.{cmd_name}"), cmd_name)
        return command

    def main(self, *arguments: Any, **options: Any) -> Any:
        """The one place where errors become messages and exit codes."""
        guard_streams()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        sys.setrecursionlimit(DEEPEST_RECURSION)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            try:
                return super().main(*arguments, **options)
            finally:
                sys.stdout.flush()
        except CannotCheck as error:
            _complain(error)
        except Exception as error:
            _complain(_unforeseen(error))
        finally:
            gc.freeze()  # the collection at exit would take a fifth of a short run
        sys.exit(_CANNOT_CHECK)

    def invoke(self, ctx: click.Context) -> Any:
        """click would turn each of these into exit code 1, which says that a gate failed."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("mutgate: interrupted. Finished verdicts are kept.", err=True)
            sys.exit(_INTERRUPTED)
        except (BrokenPipeError, EOFError) as error:
            raise _unforeseen(error) from error


def _unforeseen(error: Exception) -> CannotCheck:
    trace = "".join(traceback.format_exception(error))
    shown = trace if log.is_verbose() else ""
    if isinstance(error, OSError):
        return CannotCheck(f"{error}.", "Check the path, its permissions and the free space.", shown)
    remedy = "Please report it, with the traceback that --verbose shows."
    with (
        contextlib.suppress(OSError),
        tempfile.NamedTemporaryFile("w", prefix="mutgate-bug-", suffix=".log", delete=False) as file,
    ):
        file.write(trace)
        remedy = f"Please report it with {file.name}."
    return CannotCheck(f"A bug in mutgate: {error!r}.", remedy, shown)


def _complain(error: CannotCheck) -> None:
    from mutgate.reports.terminal import inert

    detail = [f"  | {line}" for line in error.detail.splitlines()]
    click.echo(inert("\n".join([*detail, f"mutgate: {error.cause}", error.remedy])), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="mutgate")
def main() -> None:
    """Can these tests fail? mutgate edits your code in throwaway worktrees to find out.

    Exit codes: 0 it holds, 1 the gate fails, 2 could not check, 130 interrupted.

    \b
    Example:
      mutgate diff                would the tests notice a mistake in this change?
      mutgate check               in CI: every gate that the project has adopted
      mutgate ratchet --update    record today's survivors
      mutgate ratchet             fail if there are more
    """
