"""The remedy that is offered when git cannot give a merge base."""

import shlex
from dataclasses import replace

import pytest

from mutgate.errors import CannotCheck
from mutgate.workspace.repository import Repository


def refusal(project, ref):
    with pytest.raises(CannotCheck) as caught:
        Repository(project.root).merge_base(ref)
    return caught.value


def test_an_unknown_name_and_an_unrelated_history_are_told_apart(shop):
    assert refusal(shop, "nowhere").cause == "git does not know 'nowhere'."
    shop.git("checkout", "-q", "--orphan", "other")
    shop.write({"new": ""})
    shop.commit()
    assert refusal(shop, "main").cause == "HEAD has no merge base with 'main'."


def test_the_offered_fetch_mends_a_shallow_clone(shop, tmp_path):
    base = shop.git("rev-parse", "HEAD").strip()
    shop.git("checkout", "-q", "-b", "change")
    shop.commit()
    clone = replace(shop, root=tmp_path / "clone")
    shop.git("clone", "-q", "--depth=1", "--origin=upstream", shop.root.as_uri(), clone.root)
    error = refusal(clone, "upstream/main")
    assert error.cause == "git does not know 'upstream/main' in this shallow clone."
    clone.git(*shlex.split(error.remedy.partition(": git ")[2]))
    assert Repository(clone.root).merge_base("upstream/main") == base
