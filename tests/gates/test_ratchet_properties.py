"""What must hold of the ratchet whatever the verdicts are."""

from hypothesis import given, settings
from hypothesis import strategies as st
from ratchets import evidence, module, recorded

from mutgate.gates.ratchet.against import loosenings
from mutgate.gates.ratchet.check import check
from mutgate.gates.ratchet.update import UpdateOptions, update

PATHS = ("a.py", "b.py")
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def trees(letters):
    return st.tuples(*[st.text(letters, max_size=4)] * len(PATHS))


def measured(tree):
    return [module(path, letters) for path, letters in zip(PATHS, tree, strict=True)]


@seeded
@given(trees("ksux-"), trees("ksux-"), st.data())
def test_no_unknown_verdict_turns_a_failure_into_a_pass(before, after, data):
    def blurred(letter):
        # Only a mutant that a test runs can be inconclusive, and a pragma needs no test.
        return data.draw(st.sampled_from({"k": "kip", "s": "sip", "u": "up"}.get(letter, letter)))

    baseline, unclear = recorded(*measured(before)), ["".join(map(blurred, letters)) for letters in after]
    if check(baseline, evidence(*measured(after))).exit_code:
        assert check(baseline, evidence(*measured(unclear))).exit_code


@seeded
@given(trees("ksuxi-"), trees("ksuxip-"), st.sampled_from(PATHS))
def test_a_lost_result_is_never_a_pass(before, after, lost):
    kept = [each for each in measured(after) if each.path != lost]
    assert check(recorded(*measured(before)), evidence(*kept, lost=[lost])).exit_code


@seeded
@given(trees("ksuxi-"), trees("ksuxi-"), st.none() | st.just("why"))
def test_what_update_writes_passes_and_is_never_an_unexcused_loosening(before, after, reason):
    earlier, present = recorded(*measured(before)), evidence(*measured(after))
    baseline, _ = update(earlier, present, UpdateOptions(reason=reason))
    assert (baseline is None) == (not reason and check(earlier, present).exit_code == 1)
    if baseline:
        assert check(baseline, present).exit_code == 0
        assert list(loosenings(earlier, baseline, present, "main")) == []
