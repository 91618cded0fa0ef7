# Each takes `args`, such as [--python, .venv/bin/python].
# pre-commit activates the hook's own environment, which lacks what the project's tests need.
- id: mutgate-check
  name: mutgate check
  description: Run the adopted gates on the commits that are being pushed. A push has no coverage report.
  entry: env -u VIRTUAL_ENV mutgate check --without floors
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: mutgate-diff
  name: mutgate diff
  description: Fail if the tests would not notice a mistake in this branch's change.
  entry: env -u VIRTUAL_ENV mutgate diff
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: mutgate-ratchet
  name: mutgate ratchet
  description: Fail if a module has more surviving mutants than its baseline allows.
  entry: env -u VIRTUAL_ENV mutgate ratchet
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
