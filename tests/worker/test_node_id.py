import pytest

from mutgate.worker.node_id import NodeId


@pytest.mark.parametrize(
    ("text", "file", "title", "function"),
    [
        ("tests/a.py", "tests/a.py", "", "tests/a.py"),
        ("a.py::A::test_b", "a.py", "A::test_b", "a.py::A::test_b"),
        ("[id]/a.py::test_b[::1-[2]]", "[id]/a.py", "test_b[::1-[2]]", "[id]/a.py::test_b"),
    ],
)
def test_an_id_comes_apart_whatever_its_path_and_parameters_hold(text, file, title, function):
    parts = NodeId.of(text)
    assert (parts.file, parts.title, parts.function) == (file, title, function)
