"""`todo-flow report`: the file that it writes, and what is in it."""

import re
import shutil
import time
from html.parser import HTMLParser

import pytest
from markupsafe import Markup
from scratch import EMPTY_TREE, PROJECT

from todo_lint.report.history import ENTRIES, RELEASES

PAGE = "docs/status.html"


def task(task_id, title="Work", more="", marker=" "):
    return f"- [{marker}] **{task_id}** · P1 · mid · {title}\n  - Done when: it works; `pytest`\n{more}"


def written(place):
    place.flow("report")
    return place.read(PAGE)


def part(page, name):
    """The text of one section."""
    return Markup(re.search(rf'(?s)<section id="{name}".*?</section>', page)[0]).striptags()


def states(page):
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            if "data-state" in (named := dict(attrs)):
                found[named["id"]] = named["data-state"].split()[0]

    found = {}
    Reader().feed(page)
    return found


def test_default_is_under_the_top_and_a_given_path_under_the_current_folder(project):
    inside = project.at(project.path / "tests")
    assert inside.flow("report")["paths"] == [str(project.path / PAGE)]
    inside.flow("report", "-o", "out/page.html")
    assert "The backlog is empty" in project.read(PAGE)
    assert "The backlog is empty" in project.read("tests/out/page.html")


def test_it_replaces_its_own_page_even_after_a_formatter(project):
    page = written(project)
    project.write({PAGE: page.replace('report">', 'report" />').replace("\n", "\r\n")})
    project.add("export")
    assert states(written(project)) == {"FEAT-001": "ready"}


@pytest.mark.parametrize("output", [PAGE, "TODO.md", "tests", "new/", "README.md/page.html"])
def test_what_is_not_its_page_is_left_alone(project, output):
    project.commit({PAGE: "<!doctype html><p>Made by hand, not by todo-flow report</p>"})
    assert "-o PATH" in project.flow("report", "-o", output, status=1)["hint"]
    assert project.git("status", "--porcelain") == ""


def test_without_git(folder):
    folder.write({"TODO.md": EMPTY_TREE + "\n" + task("FEAT-001") + task("FEAT-002")})
    folder.flow("next", "--no-baseline")
    page = written(folder)
    assert states(page) == {"FEAT-001": "active", "FEAT-002": "ready"}
    assert "FEAT-001 Work working" in part(page, "claims")


def test_every_branch_with_its_holder_stage_and_age(project):
    first, second, _ = (project.add(word) for word in ("export", "import", "print"))
    handle = project.flow("join")["handle"]
    earlier = f"{int(time.time()) - 3 * 3600 - 60} +0000"
    project.flow("claim", first, "--no-baseline", "--as", handle, GIT_COMMITTER_DATE=earlier)
    project.solve(project.flow("claim", second, "--no-baseline", "--worktree")["task"]).flow("done")

    page = written(project)
    assert list(states(page).values()) == ["active", "done", "ready"]
    assert f"export {handle} · working claimed 3 h ago" in part(page, "claims")
    assert "import waits to land" in part(page, "claims")
    assert str(project.path.parent) not in page


def test_a_claim_that_nobody_touches_is_marked(project):
    project.add("export")
    project.flow("next", "--no-baseline", GIT_COMMITTER_DATE=f"{int(time.time()) - 5 * 86400} +0000")
    assert "stale claim claimed 5 days ago · touched 5 days ago" in part(written(project), "claims")


def test_an_error_does_not_give_away_the_checkout(project):
    error = f"{project.path}/a.py:1 / {project.path}.todo/FIX-001/b.py:2"
    blocked = f"  - Blocked: it fails → `pytest` {error} → mend it\n"
    project.write({"TODO.md": EMPTY_TREE + "\n" + task("FIX-001", more=blocked, marker="!")})
    page = written(project)
    assert "./a.py:1 / ./b.py:2" in page
    assert "it fails Needed: mend it" in part(page, "blockers")


def test_the_graph_has_only_tasks_with_edges_and_outlasts_bad_ones(folder):
    needs = {"FEAT-002": "FEAT-003, FEAT-001", "FEAT-003": "FEAT-002", "FEAT-004": "FIX-099"}
    tasks = [task(one, more=f"  - Links: Depends: {need}\n") for one, need in needs.items()]
    archive = "# Changelog\n\n## [Unreleased]\n\n- **FEAT-001** (feat): Store. Validated: `pytest`.\n"
    folder.write({"TODO.md": EMPTY_TREE + "\n" + "".join(tasks) + task("FEAT-005"), "CHANGELOG.md": archive})
    nodes = re.findall(r'class="node (\w+)" data-id="([^"]+)"', written(folder))
    assert {task_id: state for state, task_id in nodes} == {
        "FEAT-001": "archived",
        "FIX-099": "unknown",
        **dict.fromkeys(needs, "waiting"),
    }


def test_a_long_chain_and_a_long_history(folder):
    chain = [task(f"FEAT-{n}", more=f"  - Links: Depends: FEAT-{n - 1}\n") for n in range(1001, 2501)]
    entries = (
        "- Ordinary\n" * (ENTRIES + 1) + "- **FIX-{}** (fix): Last of its release. Validated: `pytest`.\n"
    )
    releases = [f"## [1.{n}.0] - 2026-01-01\n\n{entries.format(n + 100)}\n" for n in range(100, 0, -1)]
    folder.write({"TODO.md": EMPTY_TREE + "\n" + "".join(chain), "CHANGELOG.md": "".join(releases)})
    page = written(folder)
    assert page.count('class="edge') == len(chain)
    history = part(page, "history")
    assert history.count("Last of its release") == len(releases)
    assert history.count("Ordinary") == RELEASES * ENTRIES
    assert history.count(" 1 more in CHANGELOG.md") == RELEASES
    assert "Older releases show only their tasks" in page


def test_history_follows_a_separate_archive_and_keeps_what_the_changelog_archived(folder):
    entry = "- **FEAT-00{}** (feat): {}. Validated: `pytest`.\n".format
    notes = "## 1.0.0 (2026-01-01)\n\n- **FEAT-002:** a generator's line\n" + entry(1, "Older")
    folder.write(
        {
            ".todo-lint.toml": '[files]\narchive = "DONE.md"\n',
            "TODO.md": EMPTY_TREE,
            "DONE.md": "## [Unreleased]\n\n" + entry(2, "Newer"),
            "CHANGELOG.md": notes,
        }
    )
    history = "History Unreleased 1 entry FEAT-002 Newer 1.0.0 2026-01-01 1 entry FEAT-001 Older"
    assert part(written(folder), "history") == history


def test_a_phase_whose_label_is_used_twice_has_its_own_anchor(folder):
    track = "## {}\n\n### Phase 1\n\n- [ ] {}\n\n### Phase 2\n\n- [ ] {}\n\n".format
    plan = track("Server", "Plan it", "Build it") + track("Client", "Draw it", "FEAT-001")
    folder.write({"TODO.md": EMPTY_TREE + "\n" + task("FEAT-001"), ".claude/TODO.md": plan})
    page = written(folder)
    anchor = re.search('waits for <a href="#([^"]+)">Phase 1', page)[1]
    assert "Draw it" in page.split(f' id="{anchor}"')[1].partition("</details>")[0]


def test_white_space_hooks_find_nothing_to_change(project):
    project.commit({".claude/TODO.md": "## Phase 1\n\n- [ ] Plan it\n"})
    project.add("import", "--depends", project.add("export", "--phase", "1"))
    project.flow("next", "--no-baseline")
    page = written(project)
    assert page.endswith("</html>\n") and not re.search(r"[ \t]$", page, re.MULTILINE)


def test_the_policy_fits_assets_that_were_checked_out_with_crlf(project, tmp_path):
    copy = shutil.copytree(PROJECT / "todo_lint", tmp_path / "site/todo_lint")
    for path in (copy / "report/assets").glob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    policy = re.search("default-src.*", written(project))[0]
    project.flow("report", PYTHONPATH=str(copy.parent))
    assert policy in project.read(PAGE)
