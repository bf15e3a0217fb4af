# Save as .github/workflows/todo-lint.yml, and fill in TODO_LINT_SOURCE.
name: todo-lint

on:
  pull_request:
  merge_group:
  push:
    branches: ["**"]

permissions:
  contents: read

env:
  # What pip installs: git+URL@REVISION, or a path in this repository.
  TODO_LINT_SOURCE: git+https://example.com/todo-lint.git@REVISION

jobs:
  todo-lint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the rules compare with the base, which a shallow clone lacks
      - name: Fetch the commit that a forced push replaced
        if: github.event.forced
        continue-on-error: true # only a push to the base needs it, and todo-lint then says so
        env:
          BEFORE: ${{ github.event.before }}
        run: git fetch origin "$BEFORE"
      - name: Fetch the team's journal, if there is one
        run: git fetch --quiet origin "+refs/todo/*:refs/todo/*"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "$TODO_LINT_SOURCE"
      - run: todo-lint --format github

  # This runs the project's tests. If they need services or secrets, move its last two steps to your test job.
  todo-verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # each task is proved against the commit that it was built on
          submodules: recursive
      - name: Fetch the commit that a forced push replaced
        if: github.event.forced
        continue-on-error: true
        env:
          BEFORE: ${{ github.event.before }}
        run: git fetch origin "$BEFORE"
      - name: Fetch the team's journal, if there is one
        run: git fetch --quiet origin "+refs/todo/*:refs/todo/*"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # Install what the tests need here.
      - run: python -m pip install "$TODO_LINT_SOURCE"
      - run: todo-lint verify --format github
