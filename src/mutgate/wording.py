"""Numbers in sentences."""


def counted(number: int, one: str, several: str = "") -> str:
    """`several` is for words that do not just take an s, and for a verb that must agree."""
    return f"{number} {one if number == 1 else several or f'{one}s'}"
