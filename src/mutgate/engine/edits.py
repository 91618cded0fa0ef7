"""A mutant as a worker needs it: a whole file, and the one function to swap."""

from mutgate.execution.config import PoolConfig
from mutgate.execution.requests import Edit
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.worker.protocol import FunctionEdit


def edit_for(mutant: Mutant, source: Source, config: PoolConfig) -> Edit:
    text, file = source.edited(mutant), config.slots.offset(mutant.path)
    swap = None
    if (function := mutant.function) and mutant.site is not Site.MODULE:
        starts = source.line_starts
        end = starts[function.last_line] if function.last_line < len(starts) else len(source.text)
        swap = FunctionEdit(
            file=file,
            name=function.name,
            first_line=function.first_line,
            text=text[starts[function.first_line - 1] : end + len(text) - len(source.text)],
            defaults=mutant.site is Site.DEFAULT,
        )
    # A change of case can leave a narrow encoding, and only inside a string, where an escape is as good.
    content = text.encode(source.encoding, errors="backslashreplace")
    return Edit(config.scratch.snapshot.prefix + mutant.path, content, file, swap)
