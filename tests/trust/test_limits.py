"""Huge and hostile files, each in a process with a cap on its memory and its CPU time."""

import json
import subprocess

import pytest
from changelogs import LOG, entry, log, task, tree
from scratch import brief

resource = pytest.importorskip("resource", reason="the caps need rlimits")

TREE, PLAN = "TODO.md", ".claude/TODO.md"
MEGABYTE = 1024 * 1024
LINE = 99_000  # characters, just below the limit
MANY = 4000
RELEASE = "## [1.0.0] - 2026-01-15\n\n### Added\n\n- Old.\n"
PHASE = "# TODO — Demo\n\n## Phase 1: Work\n> Goal: done\n\n"


def capped(folder, *command, megabytes=500, seconds=10):
    """Past a cap the process is killed, or reports a MemoryError."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MEGABYTE, megabytes * MEGABYTE))

    done = subprocess.run(command, cwd=folder.path, env=folder.env, capture_output=True, preexec_fn=set_caps)
    assert done.returncode in (0, 1) and b"internal error" not in done.stderr, (done.returncode, done.stderr)
    return json.loads(done.stdout)


def lint(folder, *args, **caps):
    return capped(folder, "todo-lint", *args, "--format", "json", **caps)["findings"]


@pytest.mark.parametrize("path", [TREE, LOG, PLAN])
@pytest.mark.parametrize("size", [50 * MEGABYTE + 1, 4096 * MEGABYTE])
def test_a_file_past_the_limit_is_not_even_read(project, path, size):
    project.write({path: "# Big\n"})
    with open(project.path / path, "r+b") as file:
        file.truncate(size)
    [finding] = lint(project, "--no-history", "--fix", megabytes=45, seconds=2)
    assert (finding["rule"], finding["path"], "50 MB" in finding["message"]) == ("H2", path, True)
    assert "50 MB" in capped(project, "todo-flow", "--json", "add", "x", megabytes=45, seconds=2)["error"]


def test_a_staged_file_past_the_limit_is_not_even_read(project):
    project.write({LOG: "- x\n" * (13 * MEGABYTE)})
    project.git("add", LOG)
    project.env["GIT_INDEX_FILE"] = ".git/index"
    assert brief(lint(project, megabytes=45, seconds=2)) == ["H2:1"]


@pytest.mark.parametrize(
    ("length", "expected"), [(100_000, []), (100_001, ["H2:5"]), (20 * MEGABYTE, ["H2:5"])]
)
def test_a_line_past_the_limit_is_refused(folder, length, expected):
    folder.write({LOG: log("`" * length)})
    assert brief(lint(folder, megabytes=100, seconds=2)) == expected


def each(make):
    return "".join(make(f"FEAT-{number:03}") for number in range(1, MANY + 1))


def floods(make, *marks):
    return "".join(make(mark * (LINE // len(mark))) for mark in marks)


MARKS = ("`", "`a`` ", "[", "[a](", "*", "*a", "<!--", "\\", " ", "\t", "- ", "> ", " · ", "FEAT-001, ")
SHELL = ("a && ", "a | ", "env ", "$(a) ", "$(", "../", "curl a | ", "-k ")
BLOCKS = ("```\n```\n", "<!-- a -->\n", "a\n===\n", "a\n---\n", "  wrapped\n", "- ```\n", "> a\n")

# name: the files before and after
SHAPES = {
    "long titles": lambda: (
        {},
        {TREE: tree(floods(lambda text: task("FEAT-001", title=f"a {text} b"), *MARKS))},
    ),
    "long commands": lambda: (
        {},
        {TREE: tree(floods(lambda text: task("FEAT-001").replace("pytest", f"{text}pytest"), *SHELL))},
    ),
    "long entries": lambda: ({LOG: log(RELEASE)}, {LOG: log(RELEASE + floods("- a{}b\n".format, *MARKS))}),
    "long boxes": lambda: ({}, {PLAN: PHASE + floods("- [ ] a{}b\n".format, *MARKS)}),
    "floods of blocks": lambda: (
        {},
        {path: head + floods(str, *BLOCKS) for path, head in {TREE: tree(), LOG: log(), PLAN: PHASE}.items()},
    ),
    "a README full of lines and fences": lambda: ({}, {"README.md": "Base: a b\n```\n```\n" * MANY * 10}),
    "deep nesting": lambda: ({}, {PLAN: PHASE + "".join(f"{'  ' * n}- [ ] a\n" for n in range(1500))}),
    "slips": lambda: ({}, {TREE: tree(each(task).replace("- [", "* [").replace(" · ", " - "))}),
    "unknown dependencies": lambda: (
        {},
        {TREE: tree(each(lambda name: f"{task(name)}  - Links: Depends: {name}.9\n"))},
    ),
    "interrupted drains": lambda: ({}, {TREE: tree(each(task)), LOG: log("### Added", each(entry))}),
    "entries under the wrong heading": lambda: (
        {TREE: tree(each(task))},
        {TREE: tree(), LOG: log("### Fixed", each(entry))},
    ),
    "entries in a release": lambda: (
        {LOG: log(RELEASE)},
        {LOG: log(RELEASE + each("- {} x\n".format).replace("-0", "0"))},
    ),
    "open sections": lambda: ({LOG: log()}, {LOG: log(each("## Unreleased\n- Entry {}.\n".format))}),
    "one release over and over": lambda: ({LOG: log()}, {LOG: log("## 1.0.0\n" * MANY * 5)}),
    "stale boxes": lambda: (
        {},
        {LOG: log("### Added", each(entry)), PLAN: PHASE + each("- [ ] {}\n".format)},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_worst_shapes_stay_within_the_caps(repo, shape):
    """They are big enough that quadratic work would take minutes."""
    before, after = SHAPES[shape]()
    repo.commit(before)
    repo.write(after)
    findings = lint(repo, "--fix")
    assert not [finding for finding in findings if finding["fixable"] or finding["rule"] == "H2"]
