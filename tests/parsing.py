"""The parser of a project whose Python is the one that runs these tests."""

import sys
from functools import partial

from mutgate.workspace import syntax

parse = partial(syntax.parse, sys.executable)
