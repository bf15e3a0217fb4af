"""The extra runs: where they happen, what they cost, and that nothing stale or missing misleads them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from projects import together
from proof.calc import ADD, ALL, BAD_MUL, DIV, DIVISION, DIVS, MUL, SUMS, TEST_ADD, TEST_DIV, TEST_MUL, Calc
from scratch import THOROUGH


@pytest.fixture
def calc(tmp_path):
    return Calc(tmp_path / "calc")


def workshop(calc):
    return calc.path.parent / "calc.todo" / "proof-1"


def test_an_ordinary_task_costs_two_calls_three_checks_and_one_regression(calc, tmp_path):
    log = tmp_path / "runs"
    counter = f"import sys\nwith open({str(log)!r}, 'a') as log:\n    print(sys.argv[-1], file=log)\n"
    calc.begin({"conftest.py": counter}).plan()
    calc.plan(check=f"pytest -q {SUMS}")
    calc.take().stage(DIVISION).land()
    assert Counter(log.read_text().split()) == {DIVS: 3, "-q": 2}  # the first task also pays for a baseline

    log.unlink()
    test = "\n\ndef test_neg():\n    assert neg(2) == -2\n"
    work = {"calc.py": ADD + MUL + DIV + "from operator import neg\n"}
    calc.take().stage(work | {SUMS: "from calc import neg\n" + TEST_ADD + TEST_MUL + test}).land()
    assert Counter(log.read_text().split()) == {SUMS: 3, "-q": 1}


@pytest.mark.slow
def test_the_checkout_and_its_hooks_are_left_alone(calc):
    calc.begin().plan()
    calc.take().stage(DIVISION | {SUMS: TEST_ADD + TEST_MUL.replace("test_mul", "test_times")})
    calc.hook("post-checkout", f"#!/bin/sh\ntouch '{calc.path}/hooked'\n")
    files = [calc.path / name for name in calc.git("ls-files").split()]
    before = [path.stat().st_mtime_ns for path in files], calc.git("status", "--short")
    assert calc.flow("verify")["evidence"]["red_to_green"]
    assert ([path.stat().st_mtime_ns for path in files], calc.git("status", "--short")) == before


def test_an_edit_of_one_character_meets_no_stale_bytecode(calc):
    calc.begin({"calc.py": ADD + BAD_MUL, "README.md": ""})
    for sign, product in (("*", 6), ("-", -1), ("%", 2)):
        calc.plan("--type", "fix", check="python -S check.py")
        work = {
            "calc.py": ADD + MUL.replace("*", sign),
            "check.py": f"import calc\nassert calc.mul(2, 3) == {product}\n",
        }
        shutil.rmtree(calc.path / "__pycache__", ignore_errors=True)
        assert calc.take().stage(work).land()["red_checks"]


def test_a_package_that_an_earlier_run_imported_is_gone_without_the_work(calc):
    calc.begin({"README.md": ""}).plan(check="python -S check.py")
    calc.take().stage({"ratio/__init__.py": DIV, "check.py": "import ratio\n"}).flow("verify")
    assert calc.stage({"ratio/__init__.py": DIV + ADD}).land()["red_checks"]


def test_what_an_earlier_run_built_does_not_pass_for_the_starts_source(calc):
    build = "mkdir -p out && cp *.py out/ && cd out && python -S -c 'import ratio'\n"
    calc.begin({"README.md": "", ".gitignore": "out/\n", "check.sh": build}).plan(check="sh check.sh")
    calc.take().stage({"ratio.py": DIV}).flow("verify")
    assert calc.stage({"ratio.py": DIV + ADD}).land()["red_checks"]


@pytest.mark.slow
def test_a_failure_for_want_of_a_file_is_not_red(calc):
    calc.begin().plan()
    calc.write({".env": ""})
    said = calc.take().stage(DIVISION | {DIVS: TEST_DIV + "    open('.env').close()\n"}).refusal()
    assert "nothing can be proved" in said and "lacks: .env" in said and calc.attempts == 0
    assert calc.stage({".worktreeinclude": ".env\n"}).land()["red_to_green"]


def test_a_dependency_that_was_patched_since_is_borrowed_again(calc):
    calc.begin({"README.md": "", ".gitignore": "node_modules/\n"})
    for word in ("one", "two"):
        calc.plan(check=f"grep -q {word} node_modules/a/index.js && test -f {word}.py")
        calc.take().stage({f"{word}.py": ""}).write({"node_modules/a/index.js": word})
        assert calc.land()["red_checks"]


@pytest.mark.slow
@pytest.mark.skipif(not THOROUGH, reason="waits for two minutes")
def test_a_check_that_hangs_without_the_work_is_red_long_before_the_timeout(calc):
    calc.begin({"README.md": ""}).plan(check="sh check.sh")
    work = {"check.sh": "until test -f fixed.py; do sleep 1; done\n", "fixed.py": ""}
    assert calc.take().stage(work).land()["red_checks"] == ["sh check.sh"]


def test_the_setup_runs_there_once_and_again_when_the_work_needs_it(calc):
    files = {"README.md": "", ".gitignore": "installed\n", "wanted": "one\n"}
    calc.begin(files, 'setup = "cp wanted installed"\n')
    for word in ("one", "two"):
        calc.plan(check=f"grep -q {word} installed && test -f {word}.py")
        calc.take().stage({"wanted": f"{word}\n", f"{word}.py": ""}).write({"installed": word})
        assert calc.land()["red_checks"]
        assert (workshop(calc) / "installed").read_text() == f"{word}\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_kill_during_an_extra_run_leaves_nothing_to_mend(calc, tmp_path):
    waiting = tmp_path / "waiting"
    stall = "    import os, time\n    if os.getenv('STALL') and 'proof-' in os.getcwd():\n"
    stall += f"        open({str(waiting)!r}, 'w').write(str(os.getpid()))\n        time.sleep(60)\n"
    calc.begin().plan()
    calc.take().stage(DIVISION | {DIVS: TEST_DIV.replace("    assert", stall + "    assert")})
    before = calc.git("status", "--short"), calc.git("diff", "HEAD")
    with subprocess.Popen(["todo-flow", "done"], cwd=calc.path, env=calc.env | {"STALL": "1"}) as done:
        while not (waiting.exists() and waiting.read_text()):
            assert done.poll() is None
            time.sleep(0.05)
        done.kill()
    os.kill(int(waiting.read_text()), signal.SIGKILL)
    assert (calc.git("status", "--short"), calc.git("diff", "HEAD")) == before
    assert calc.land()["red_to_green"]


@pytest.mark.parametrize("damage", ["deleted", "unlisted", "locked", "dirty", "bad index"])
def test_a_damaged_worktree_is_made_good(calc, damage):
    calc.begin({"README.md": ""}).plan(check="test -f one.py")
    calc.take().stage({"one.py": ""}).flow("verify")
    own = calc.path / ".git/worktrees/proof-1"
    match damage:
        case "deleted":
            shutil.rmtree(workshop(calc))
        case "unlisted":
            shutil.rmtree(own)
        case "locked":
            (own / "index.lock").touch()
        case "dirty":
            calc.at(workshop(calc)).write({"calc.py": "?", "two.py": ""})
        case "bad index":
            (own / "index").write_text("?")
    assert calc.stage({"one.py": "1"}).land()["red_checks"]


@pytest.mark.slow
def test_proofs_at_the_same_time_each_have_a_worktree(calc, tmp_path):
    # In the helper's worktree, each run waits until the other has got there too.
    meet = f"touch {tmp_path}/$1; until test -f {tmp_path}/$2; do sleep 0.1; done"
    meet = f"case $PWD in */proof-*) {meet}; esac\n"
    calc.begin({"README.md": "", "check.sh": meet + "test -f $1.py\n"}, "timeout = 100\n")
    trees = []
    for words in ("one two", "two one"):
        calc.plan(check=f"sh check.sh {words}")
        trees.append(calc.take("--worktree").stage({f"{words[:3]}.py": ""}))
    replies = together(*(lambda tree=tree: tree.flow("verify") for tree in trees))
    assert all(reply["evidence"]["red_checks"] for reply in replies)
    assert {"proof-1", "proof-2"} <= {path.name for path in workshop(calc).parent.iterdir()}


@pytest.mark.slow
def test_a_check_that_is_the_regression_shares_its_run(calc, tmp_path):
    log = tmp_path / "runs"
    calc.begin({"conftest.py": f"with open({str(log)!r}, 'a') as log:\n    log.write('.')\n"}).plan(check=ALL)
    calc.take().stage(DIVISION)
    log.unlink()
    assert calc.land()["passed"] == 3 and log.read_text() == "..."
