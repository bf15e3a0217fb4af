"""The replay of a changelog's history, on a made-up one."""

import sys

import pytest
from changelogs import LOG, OLD, log
from scratch import PROJECT


@pytest.mark.slow
def test_each_push_and_merge_is_counted(repo, tmp_path):
    news = "### Added\n\n- One.\n- Two.\n- Three."
    repo.commit({LOG: log(news, OLD.replace("export", "exprot"))})
    repo.commit({LOG: log(news, OLD)})
    repo.git("switch", "-qc", "work")
    repo.commit({LOG: log(f"{news}\n- Four.", OLD)})
    repo.git("switch", "-q", "main")
    repo.commit({LOG: log("## [1.1.0] - 2026-03-01", news, OLD)})
    repo.git("merge", "-q", "--no-edit", "work")

    details = tmp_path / "details.txt"
    done = repo.run(sys.executable, PROJECT / "ci/bench", "changelogs", ".", "--details", details)
    assert "| all | 3 | 1 | 1 | 1 |" in done.stdout and "| all | 1 | 0 | 0 | 1 | 0 | 0 |" in done.stdout
    assert "C2 an entry was added to 1.1.0" in details.read_text() and "+- Four." in details.read_text()
