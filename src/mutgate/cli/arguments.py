"""Arguments after `--`, which go to pytest."""

import os
import re

import click

_NAMES_A_MUTANT = re.compile(r"[0-9a-fA-F]{1,16}|\S+__mutmut_\d+|[^:=]+\.py:\d+(-\d+)?")
# After an option, something shorter is likelier to be its value, as in `-k add` or `--maxfail 2`.
_SHORTEST_ID_AFTER_OPTION = 6


class WithPytestArguments(click.Command):
    """Gives the command `arguments`. One that names a mutant stays an ID, as in `run -- ID`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        takes_ids = any(parameter.name == "ids" for parameter in self.params)
        ids, arguments = list[str](), list[str]()
        for before, word in zip(args[split:], args[split + 1 :], strict=False):
            (ids if takes_ids and _is_id(word, before) else arguments).append(word)
        rest = super().parse_args(ctx, [*args[:split], *(["--", *ids] if ids else [])])
        ctx.params["arguments"] = tuple(arguments)
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGUMENT...]"]


def _is_id(word: str, before: str) -> bool:
    may_be_value = before.startswith("-") and before != "--" and "=" not in before
    is_too_short = may_be_value and len(word) < _SHORTEST_ID_AFTER_OPTION
    return bool(_NAMES_A_MUTANT.fullmatch(word)) and not is_too_short and not os.path.lexists(word)
