# It takes `args`, such as [--since, origin/main] or [--python, .venv/bin/python].
- id: mutgate-ratchet
  name: mutgate ratchet
  description: Fail if a module has more surviving mutants than its baseline allows.
  # pre-commit activates the hook's own environment, which lacks what the project's tests need.
  entry: env -u VIRTUAL_ENV mutgate ratchet
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
