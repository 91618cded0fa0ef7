"""Which kind of noise an edit is, if any."""

from collections.abc import Callable, Collection
from functools import cached_property, partial

from mutgate.mutants.edits import Change, Edit
from mutgate.mutants.noise.equivalent import is_equivalent, is_never_run
from mutgate.mutants.noise.exports import is_export
from mutgate.mutants.noise.generated import Generated
from mutgate.mutants.noise.loggers import is_in_logging, is_logging
from mutgate.mutants.noise.messages import Messages
from mutgate.mutants.noise.names import Names
from mutgate.mutants.noise.type_hints import is_typing
from mutgate.mutants.noise.version_checks import is_version_check
from mutgate.mutants.outline import Outline
from mutgate.project.config import Filters, NoiseKind


class Noise:
    def __init__(self, outline: Outline, in_force: Collection[NoiseKind], filters: Filters) -> None:
        self._outline, self._in_force, self._filters = outline, frozenset(in_force), filters

    def kind_of(self, edit: Edit) -> NoiseKind | None:
        if not self._in_force:
            return None
        for kind, applies in self._rules.items():
            if kind in self._in_force and applies(edit):
                return kind
        needed = self._messages.kinds(edit)
        return max(needed, key=NoiseKind.MESSAGES.__eq__) if needed and needed <= self._in_force else None

    def kind_of_part(self, edit: Edit) -> NoiseKind | None:
        """For an edit that loses or rewrites a part, which is noise if any edit to that part would be."""
        if not self._in_force:
            return None
        rules = dict(self._rules)
        rules[NoiseKind.LOGGING] = partial(is_in_logging, self._names)
        rules |= {NoiseKind.EQUIVALENT: is_never_run, NoiseKind.MESSAGES: self._messages.holds}
        return next(
            (kind for kind, applies in rules.items() if kind in self._in_force and applies(edit)), None
        )

    def kind_of_text(self, start: int, end: int) -> NoiseKind | None:
        """Of the code between two offsets of the source."""
        place = self._outline.place_at(start, end)
        if not place.parent:
            return None
        return self.kind_of_part(Edit("", place, place.node, place, Change.REPLACED))

    @cached_property
    def _names(self) -> Names:
        return Names(self._outline, self._filters.loggers, self._filters.read_elsewhere)

    @cached_property
    def _messages(self) -> Messages:
        return Messages(self._names)

    @cached_property
    def _rules(self) -> dict[NoiseKind, Callable[[Edit], bool]]:
        return {
            NoiseKind.GENERATED: Generated(self._names).holds,
            NoiseKind.EXPORTS: partial(is_export, self._names),
            NoiseKind.TYPING: partial(is_typing, self._names),
            NoiseKind.VERSION_CHECKS: partial(is_version_check, self._names),
            NoiseKind.LOGGING: partial(is_logging, self._names),
            NoiseKind.EQUIVALENT: partial(is_equivalent, self._names),
        }
