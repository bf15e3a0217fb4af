"""The `todo-lint` executable."""
import os, sys


def main():
    import argparse
    from todo_lint.check.run import CHECKS, check_message, run_checks
    from todo_lint.cli.findings import show
    from todo_lint.repo.compare import find_change
    from todo_lint.repo.git import GitReader, find_top
    from todo_lint.repo.settings import load_settings
    from todo_lint.repo.snapshot import Folder

    p = argparse.ArgumentParser()
    p.add_argument("check", nargs="?"); p.add_argument("path", nargs="?"); p.add_argument("--base")
    p.add_argument("--format", default="text")
    for flag in ("--fix", "--strict", "--no-history"):
        p.add_argument(flag, action="store_true")
    a = p.parse_intermixed_args()
    root = find_top(".")
    top = root or os.getcwd()
    git = GitReader(top) if root and not a.no_history else None
    settings = load_settings(Folder(top, None).read)
    checks = [a.check] if a.check else CHECKS
    if a.check == "message":
        found = check_message(find_change(top, git, settings, message=open(a.path).read()))
    else:
        if a.fix:
            from todo_lint.check.fix import fix_files
            fix_files(find_change(top, git, settings, a.base), top, checks)
        found = run_checks(find_change(top, git, settings, a.base), checks)
    show(found, a.format)
    return int(any(a.strict or f.severity == "error" for f in found))
