# always_run notices a deleted file, which is never passed to a hook. verbose shows warnings.

- id: todo-lint
  name: todo-lint
  description: Check the task tree, the changelog and the phase plan.
  entry: todo-lint
  language: python
  stages: [pre-commit, pre-merge-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-tree
  name: todo-lint tree
  description: Check the task tree in TODO.md.
  entry: todo-lint tree
  language: python
  stages: [pre-commit, pre-merge-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-changelog
  name: todo-lint changelog
  description: Check that CHANGELOG.md only grows, and that finished tasks reach it.
  entry: todo-lint changelog
  language: python
  stages: [pre-commit, pre-merge-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-phases
  name: todo-lint phases
  description: Check the phase plan in .claude/TODO.md.
  entry: todo-lint phases
  language: python
  stages: [pre-commit, pre-merge-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-message
  name: todo-lint message
  description: Check the commit message.
  entry: todo-lint message
  language: python
  stages: [commit-msg]
  always_run: true
  pass_filenames: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-push
  name: todo-lint push
  description: Check the three files in what is pushed.
  entry: todo-lint push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-tests
  name: todo-lint tests
  description: Run the project's test command before a push.
  entry: todo-lint tests
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: todo-verify
  name: todo-lint verify
  description: Prove each newly archived task again, by running its tests with and without its work.
  entry: todo-lint verify
  language: python
  stages: [pre-push, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
