# The project's own hooks, run from the development environment that ./ci/test makes.
default_install_hook_types: [pre-commit, pre-merge-commit, commit-msg, pre-push]
repos:
  - repo: local
    hooks:
      - id: todo-lint
        name: todo-lint
        entry: .venv/bin/todo-lint
        language: system
        stages: [pre-commit, pre-merge-commit, manual]
        always_run: true
        pass_filenames: false
        verbose: true
      - id: todo-message
        name: todo-lint message
        entry: .venv/bin/todo-lint message
        language: system
        stages: [commit-msg]
      - id: todo-push
        name: todo-lint push
        entry: .venv/bin/todo-lint push
        language: system
        stages: [pre-push]
        always_run: true
        pass_filenames: false
