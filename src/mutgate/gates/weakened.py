"""The mutants of untouched code that the merge base's tests kill, and the change's tests miss."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mutgate.gates.acceptances import mutant_key
from mutgate.gates.accepted import Key
from mutgate.gates.findings import Finding, Level
from mutgate.gates.mutants import finding_for
from mutgate.gates.naming import some
from mutgate.mutants.model import Mutant
from mutgate.results.gaps import Gap
from mutgate.results.lookup import matching
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import SURVIVORS, UNKNOWN, Judgement, is_confirmed
from mutgate.wording import counted

WEAKENED = "weakened"


@dataclass(frozen=True)
class OldKill:
    test: str  # without its parameters
    version: str  # a digest of its file, so that an acceptance ends with this change
    check: str = ""  # the statement that failed
    place: str = ""


def acceptance_key(test: str, version: str) -> Key:
    return WEAKENED, f"{test} {version}"


@dataclass(frozen=True)
class Weakening:
    measurement: Measurement = field(default_factory=lambda: Measurement("", ()))  # by the change's tests
    old_kills: Mapping[str, OldKill] = field(default_factory=dict)  # by the mutant's id
    not_checked: Sequence[str] = ()  # each says what, and why

    @property
    def losses(self) -> list[tuple[Mutant, Judgement]]:
        """The likeliest bugs first."""
        judged = ((m, each) for _, m, each in self.measurement.verdicts() if m.id in self.old_kills)
        return sorted(
            (pair for pair in judged if pair[1].verdict in SURVIVORS), key=lambda pair: pair[0].role
        )

    def to_accept(self, name: str) -> list[Key]:
        """`name` is a mutant's, or an old test's for all that it killed."""
        lost = [mutant for mutant, _ in self.losses]
        kills = {each: self.old_kills[each.id] for each in lost if self.old_kills[each.id].test == name}
        of_test = {acceptance_key(each.test, each.version) for each in kills.values()}
        return [*of_test, *map(mutant_key, kills if "::" in name else matching(name, lost))]

    def findings(self) -> Iterator[Finding]:
        modules, gaps = {each.path: each for each in self.measurement.modules}, dict[object, Gap]()
        for mutant, judgement in self.losses:
            old = self.old_kills[mutant.id]
            how = f" by `{old.check}` ({old.place})" if old.check else ""
            after = " Confirmed with plain pytest." * is_confirmed(judgement)
            after += f" At the merge base, {old.test} killed it{how}."
            finding = finding_for(
                modules[mutant.path], mutant, judgement, Level.FAILURE, rule=WEAKENED, after=after
            )
            accept = f"mutgate diff --accept {shlex.quote(old.test)} REASON"
            remedy = f"Restore that check, or what it was given. If it is not wanted: `{accept}`."
            lines = [m.line for m, _ in self.losses if (m.path, self.old_kills[m.id]) == (mutant.path, old)]
            span = f"{min(lines)}-{max(lines)}" if len(set(lines)) > 1 else str(mutant.line)
            yield replace(
                finding, gap=gaps.setdefault((mutant.path, old), Gap(mutant.start, span)), remedy=remedy
            )
        unknown = [m.id for _, m, each in self.measurement.verdicts() if each.verdict in UNKNOWN]
        no_verdict = f"{counted(len(unknown), 'mutant')} that they killed got no verdict: {some(unknown)}"
        for why in (*self.not_checked, *[no_verdict] * bool(unknown)):
            message = f"Not checked for weakened tests: {why}."
            yield Finding("not-checked", Level.NOTE, message, subject=WEAKENED)

    @property
    def summary(self) -> str:
        """A sentence for the end of diff's, or nothing."""
        if not (self.old_kills or self.not_checked):
            return ""
        tried = f"Of {counted(len(self.old_kills), 'mutant')} that the old tests killed, "
        tried += f"the new ones miss {len(self.losses)}"
        if not self.old_kills:
            return " Weakened tests are not ruled out."
        return f" {tried}{'; others were not tried' if self.not_checked else ''}."
