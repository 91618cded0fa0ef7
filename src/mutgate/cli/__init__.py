"""The command line. Each command's module imports its machinery only when it runs, to keep `--help` quick."""

import gc
import importlib
import signal
import sys
import tempfile
import traceback
from typing import Any

import click

from mutgate.errors import DEEPEST_RECURSION, CannotCheck

_COMMANDS = (
    *("diff", "run", "ratchet", "floors", "report", "show", "verify"),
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

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where errors become messages and exit codes."""
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        sys.setrecursionlimit(DEEPEST_RECURSION)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            click.echo("mutgate: interrupted. Finished verdicts are kept.", err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:  # the reader has gone, and exit code 1 would say that a gate failed
            sys.stdout = None
        except CannotCheck as error:
            _complain(error)
        except OSError as error:
            _complain(CannotCheck(f"{error}.", "Check the path, its permissions and the free space."))
        except Exception as error:
            with tempfile.NamedTemporaryFile("w", prefix="mutgate-bug-", suffix=".log", delete=False) as log:
                traceback.print_exc(file=log)
            _complain(CannotCheck(f"A bug in mutgate: {error!r}.", f"Please report it with {log.name}."))
        finally:
            gc.freeze()  # the collection at exit would take a fifth of a short run
        sys.exit(_CANNOT_CHECK)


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
      mutgate ratchet --update    record today's survivors
      mutgate ratchet             fail if there are more
    """
