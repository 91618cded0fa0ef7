"""`baselines/guards.json`: each claim that was defended, and what the proof rested on."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from mutgate.errors import CannotCheck, suggest
from mutgate.files import parse_json, read_text, require_format, write_baseline
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.guards.definition import Guard
from mutgate.wording import counted

FORMAT = 1
PATH = "baselines/guards.json"
_MOST_NAMED = 8
_REMEDY = f"Restore it from git (`git checkout -- {PATH}`), or delete it and run `mutgate guard --update`."


@dataclass(frozen=True)
class Entry:
    claim: str
    triggers: Mapping[str, str | None]  # empty once a proof has failed


@dataclass(frozen=True)
class Retirement:
    claim: str
    reason: str


@dataclass(frozen=True)
class Ledger:
    guards: Mapping[str, Entry] = field(default_factory=dict)
    retired: Mapping[str, Retirement] = field(default_factory=dict)

    def defending(self, guard: Guard, triggers: Mapping[str, str | None]) -> "Ledger":
        retired = {name: each for name, each in self.retired.items() if name != guard.name}
        return Ledger({**self.guards, guard.name: Entry(guard.claim, triggers)}, retired)

    def doubting(self, name: str) -> "Ledger":
        """The claim stays, so that it cannot leave by failing."""
        if name not in self.guards:
            return self
        return replace(self, guards={**self.guards, name: replace(self.guards[name], triggers={})})

    def retiring(self, name: str, reason: str, declared: Mapping[str, Guard]) -> "Ledger":
        if name in declared:
            raise CannotCheck(
                f"The guard {name!r} is still declared.", "Remove it from pyproject.toml first."
            )
        if name not in self.guards:
            raise CannotCheck(f"{PATH} has no guard {name!r}.", suggest(name, self.guards, "Check the name."))
        guards = dict(self.guards)
        retirement = Retirement(guards.pop(name).claim, reason)
        return Ledger(guards, {**self.retired, name: retirement})

    def fired(self, name: str, triggers: Mapping[str, str | None]) -> list[str]:
        """Why a recorded proof no longer stands."""
        recorded = self.guards[name].triggers
        if not recorded:
            return ["its last proof failed"]
        fired = []
        for each in sorted({*recorded, *triggers}):
            if (present := triggers.get(each)) is None:
                fired.append(f"{each} is gone")
            elif (earlier := recorded.get(each)) is None:
                fired.append(f"{each} is new")
            elif set(present.split()).isdisjoint(earlier.split()):
                fired.append(f"{each} changed")
        return fired

    def undeclared(self, declared: Mapping[str, Guard]) -> list[Finding]:
        return [
            Finding(
                "undeclared",
                Level.FAILURE,
                f"{name}: the claim {entry.claim!r} is in the ledger, but no guard declares it.",
                PATH,
                subject=name,
                remedy=f"Restore the guard, or give the claim up: mutgate guard --retire {name} REASON",
            )
            for name, entry in self.guards.items()
            if name not in declared
        ]


def status(
    ledger: Ledger, declared: Mapping[str, Guard], triggers: Mapping[str, Mapping[str, str | None]]
) -> GateResult:
    """Of the guards in `triggers`, and of every claim that has lost its guard."""
    rows, findings = [], []
    for name, present in triggers.items():
        fired = ledger.fired(name, present) if name in ledger.guards else None
        state = "never proven" if fired is None else "stale" if fired else "defended"
        rows.append((name, state, declared[name].claim))
        if state != "defended":
            more = f"; and {len(fired) - _MOST_NAMED} more" if fired and fired[_MOST_NAMED:] else ""
            message = (
                f"{name} is stale: {'; '.join(fired[:_MOST_NAMED])}{more}."
                if fired
                else f"{name} was never proven."
            )
            remedy = f"Prove it: mutgate guard {name} --update"
            findings.append(
                Finding(state.replace(" ", "-"), Level.FAILURE, message, PATH, None, name, remedy)
            )
    return guard_result(rows, findings, ledger, declared)


def guard_result(
    rows: list[tuple[str, str, str]], findings: list[Finding], ledger: Ledger, declared: Mapping[str, Guard]
) -> GateResult:
    lost = ledger.undeclared(declared)
    rows = [*rows, *((each.subject, "undeclared", ledger.guards[each.subject].claim) for each in lost)]
    defended = sum(state == "defended" for _, state, _ in rows)
    table = Table(("guard", "status", "claim"), tuple(rows))
    summary = f"{defended} of {counted(len(rows), 'claim')} defended."
    return GateResult("guard", summary, (*findings, *lost), table)


def load_ledger(root: Path) -> Ledger:
    return parse_ledger(read_text(root / PATH, _REMEDY)) if (root / PATH).exists() else Ledger()


def parse_ledger(text: str) -> Ledger:
    document = parse_json(text, PATH, _REMEDY)
    require_format(document, FORMAT, PATH, _REMEDY)
    try:
        guards = {name: Entry(**entry) for name, entry in document["guards"].items()}
        retired = {name: Retirement(**entry) for name, entry in document.get("retired", {}).items()}
        texts: list[Any] = [
            text for each in guards.values() for text in (each.claim, *each.triggers.values())
        ]
        texts += [text for each in retired.values() for text in (each.claim, each.reason)]
    except (KeyError, TypeError, AttributeError) as error:
        raise CannotCheck(f"{PATH} is damaged: a key is missing, unknown or no object.", _REMEDY) from error
    if not all(isinstance(text, str) and text for text in texts):
        raise CannotCheck(f"{PATH} is damaged: a claim, digest or reason is empty or no string.", _REMEDY)
    return Ledger(guards, retired)


def save_ledger(root: Path, ledger: Ledger) -> None:
    sections = {key: value for key, value in asdict(ledger).items() if value or key == "guards"}
    write_baseline(root / PATH, {"format": FORMAT, **sections})
