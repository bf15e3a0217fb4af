# Add to .gitlab-ci.yml, or include it from there, and fill in TODO_LINT_SOURCE.
todo-lint:
  image: python:3.13
  variables:
    # What pip installs: git+URL@REVISION, or a path in this repository.
    TODO_LINT_SOURCE: git+https://example.com/todo-lint.git@REVISION
    GIT_DEPTH: "0" # the rules compare with the base, which a shallow clone lacks
  rules: # delete these unless your other jobs run in merge request pipelines too
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
      when: never
    - if: $CI_COMMIT_BRANCH
  before_script: [] # the project's defaults are meant for another image
  after_script: []
  script:
    - git fetch --quiet origin "+refs/heads/*:refs/remotes/origin/*" "+refs/todo/*:refs/todo/*"
    - python -m pip install "$TODO_LINT_SOURCE"
    - todo-lint

# This runs the project's tests, so it belongs in your test job, whose image then needs Python 3.11 or later.
# Give that job `extends: .todo-verify`, and end its script with `- !reference [.todo-verify, script]`.
.todo-verify:
  variables:
    TODO_LINT_SOURCE: git+https://example.com/todo-lint.git@REVISION
    GIT_DEPTH: "0" # each task is proved against the commit that it was built on
  script:
    - git fetch --quiet origin "+refs/heads/*:refs/remotes/origin/*" "+refs/todo/*:refs/todo/*"
    - python3 -m venv /tmp/todo-lint
    - /tmp/todo-lint/bin/pip install "$TODO_LINT_SOURCE"
    - /tmp/todo-lint/bin/todo-lint verify
