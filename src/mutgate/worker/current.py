"""The worker that this interpreter belongs to. `boot.start` sets these before any other code runs."""

from .coverage_map import CoverageMap

home = ""  # the worker's folder
top = ""  # of its worktree
coverage_map: CoverageMap
