"""The baseline on disk."""

import json
import re

import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.accepted import AcceptedFile, load_accepted, load_reasons, save_reasons
from mutgate.gates.ratchet.baseline import (
    PATH,
    Baseline,
    Counts,
    Entry,
    Increase,
    Kind,
    load_baseline,
    parse_baseline,
    save_baseline,
)
from mutgate.project.config import Lane

# Format 1, which every later version must still read.
DOCUMENT = {
    "format": 1,
    "modules": {
        "a.py": {
            "ceilings": {"suppressed": 0, "survivors": 0, "unreached": 0},
            "lane": "cpu",
            "platform": "p",
            "stamp": "s",
        },
        "café.py": {
            "accepted": {"bb": {"code": "c", "reason": "equivalent"}},
            "ceilings": {"suppressed": 1, "survivors": 3, "unreached": 2},
            "increase": {
                "after": {"suppressed": 0, "survivors": 2, "unreached": 0},
                "before": {"suppressed": 0, "survivors": 1, "unreached": 0},
                "lane": "gpu",
                "reason": "why",
                "stamp": "t",
            },
            "lane": "gpu",
            "mutants": {"aa": "survived"},
            "platform": "p",
            "stamp": "s",
        },
    },
    "retired": {"old.py": "generated"},
    "scopes": ["a.py", "b"],
}
TEXT = json.dumps(DOCUMENT, indent=2, ensure_ascii=False) + "\n"
INCREASE = Increase("why", Counts(1), Counts(2), Lane.GPU, "t")
FULL = Entry(
    Lane.GPU,
    "s",
    "p",
    Counts(3, 2, 1),
    {"aa": Kind.SURVIVED},
    INCREASE,
)
BASELINE = Baseline(
    ("a.py", "b"), {"café.py": FULL, "a.py": Entry(Lane.CPU, "s", "p")}, {"old.py": "generated"}
)


def test_its_acceptances_open_whole_and_move_to_the_file_of_all_acceptances(tmp_path):
    (tmp_path / "baselines").mkdir()
    (tmp_path / PATH).write_text(
        TEXT.replace('"code": "c"', '"code": "c", "fingerprint": "f"'), encoding="utf-8"
    )
    assert load_reasons(tmp_path) == {("equivalent", "bb c f"): "equivalent"}
    (tmp_path / PATH).write_text(TEXT, encoding="utf-8")
    save_reasons(tmp_path, load_reasons(tmp_path))
    save_baseline(tmp_path, load_baseline(tmp_path))
    assert "accepted" not in (tmp_path / PATH).read_text(encoding="utf-8")
    assert load_accepted(tmp_path) == AcceptedFile({("equivalent", "bb c"): "equivalent"}, {})


def test_it_is_written_sorted_and_read_back_whole(tmp_path):
    assert load_baseline(tmp_path) is None
    save_baseline(tmp_path, BASELINE)
    written = (tmp_path / PATH).read_text(encoding="utf-8")
    assert re.findall('"listed": "(.*)"', written) == ["0 0 0", "1 0 0"]
    assert re.sub(' *"listed".*\n', "", written) == re.sub(r'(?s) *"accepted".*?\n      },\n', "", TEXT)
    (tmp_path / PATH).write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert load_baseline(tmp_path) == BASELINE
    save_baseline(tmp_path, Baseline((".",)))
    assert json.loads((tmp_path / PATH).read_text()) == {"format": 1, "modules": {}, "scopes": ["."]}
    assert load_baseline(tmp_path) == Baseline((".",))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT, "", "is empty"),
        (TEXT, "[]", "does not hold a JSON object"),
        ('"format": 1,', "\n<<<<<<< HEAD", "has a merge conflict"),
        ('"format": 1', '"format": 2', "has format 2"),
        ('"format": 1,', "", 'lacks "format": 1'),
        ('"café.py"', '"a.py"', "repeats the key 'a.py'"),
        ('"retired"', '"retire"', "is damaged: the key 'retire' is unknown."),
        ('"mutants"', '"mutant"', "is damaged: the key 'mutant' is unknown"),
        ('"survivors": 3,', '"survivors": 3, "more": 1,', "is damaged: the key 'more' is unknown"),
        ('"survivors": 3,', "", "is damaged: the key 'survivors' is missing, in the entry for café.py."),
        ('"survivors": 3', '"survivors": "3"', "is damaged: expected int, found '3'"),
        ('"survivors": 3', '"survivors": NaN', "is damaged: expected int"),
        ('"survivors": 3', '"survivors": -1', "is damaged: a count is below zero"),
        ('"why"', '" "', "is damaged: a reason, scope or stamp is empty"),
        ('"survived"', '"fine"', "is damaged: 'fine' is not one of survived, unreached,"),
        ('"cpu"', '"CPU"', "is damaged: 'CPU' is not one of cpu, gpu, in the entry for a.py."),
        ('"a.py",\n    "b"', "", "gates no scope"),
    ],
)
def test_a_damaged_one_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(CannotCheck) as refusal:
        parse_baseline(TEXT.replace(old, new), "the file")
    assert refusal.value.cause.startswith(f"the file {cause}")
    assert "mutgate" in refusal.value.remedy
