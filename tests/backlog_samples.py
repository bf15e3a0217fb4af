"""Small files for the tests of what is compared with what. Each variant sets off one known rule."""

from scratch import EMPTY_TREE, Scratch

LOG = """# Changelog

## [Unreleased]

### Added

- Import invoices.

## [1.0.0] - 2026-01-31

### Added

- Export invoices.
"""
GROWN = LOG.replace("- Import invoices.\n", "- Print invoices.\n- Import invoices.\n")
REWRITTEN = LOG.replace("Export invoices", "Export receipts")  # C1
RELEASED = LOG.replace("## [Unreleased]\n", "## [Unreleased]\n\n## [1.1.0] - 2026-02-28\n")


def task(number=1, marker=" ", command="pytest", state=None):
    text = f"- [{marker}] **FEAT-{number:03}** · P1 · mid · Write part {number}\n"
    return text + f"  - Done when: it works; `{command}`\n" + (f"  - State: {state}\n" if state else "")


def tree(*tasks):
    return EMPTY_TREE + "\n" + "".join(tasks)


TREE = tree(task())
STARTED = tree(task(marker="/"))  # G1 on the base
BROKEN = tree(task(), task())  # I2
FILES = {"TODO.md": TREE, "CHANGELOG.md": LOG}


def codes(findings):
    return [finding["rule"] for finding in findings]


def on_branch(repo, files, name="work"):
    """Commit the files on a new branch, and then something else, so that the last commit tells nothing."""
    repo.git("checkout", "-q", "-b", name)
    repo.commit(files)
    return repo.commit({"notes.txt": name + "\n"})


def clone(origin, *options, name="clone"):
    copy = Scratch(origin.path.parent / name)
    copy.git("clone", "-q", *options, origin.path.as_uri(), ".")
    return copy


def add_remote(repo, name="origin"):
    """A bare remote that holds main, which follows it."""
    remote = Scratch(repo.path.parent / f"{name}.git").init("--bare")
    repo.git("remote", "add", name, remote.path)
    repo.git("push", "-q", "--no-verify", "-u", name, "main")
    return remote
