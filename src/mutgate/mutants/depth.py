"""How deep a source's syntax tree will be, told before libcst's parser could overflow the stack on it."""

import contextlib
import io
import tokenize

_DEEPEST = 2_500
_CHAINING = frozenset({"and", "or", "not", "if", "lambda", "await", "for"})


def is_too_deep(text: str) -> bool:
    """Each link of a chain of operators, calls or `elif` branches is one level."""
    links, branches = [0], [0]  # in each open bracket, and at each indentation
    starts_line = True
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # the parser will say where
        for kind, word, *_ in tokenize.generate_tokens(io.StringIO(text).readline):
            if kind == tokenize.INDENT:
                branches.append(0)
            elif kind == tokenize.DEDENT:
                branches.pop()
            elif kind == tokenize.NEWLINE:
                links, starts_line = [0], True
            elif kind in (tokenize.OP, tokenize.NAME):
                if starts_line:
                    branches[-1], starts_line = branches[-1] + 1 if word in ("elif", "else") else 0, False
                if word in ")]}":
                    links = links[:-1] or [0]
                elif word in (",", ";"):
                    links[-1] = 0
                elif kind == tokenize.OP or word in _CHAINING:
                    links[-1] += 1
                    links += [0] if word in "([{" else []
                    if sum(links) + sum(branches) > _DEEPEST:
                        return True
    return False
