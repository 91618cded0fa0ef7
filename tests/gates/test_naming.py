from mutgate.gates.naming import by_package

STORE = [f"src/shop/store/{name}.py" for name in "abcdefg"]
OTHERS = ["src/shop/web/only.py", "src/shop/cli.py"]


def test_a_long_list_names_each_package_whose_modules_are_all_in_it():
    everything = [*STORE, *OTHERS, "src/shop/checked.py"]
    assert by_package([*STORE, *OTHERS], everything) == ["src/shop/store/ (7 modules)", *OTHERS]
    assert by_package([*STORE, *OTHERS], []) == ["src/ (9 modules)"]


def test_a_short_list_names_every_module():
    assert by_package([*STORE, OTHERS[0]], []) == [*STORE, OTHERS[0]]
