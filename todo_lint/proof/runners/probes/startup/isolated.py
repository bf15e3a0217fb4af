"""Starts what `python -I` was asked to run, with the imports redirected. That Python ignores PYTHONPATH."""

import os
import runpy
import sys

own_folder = os.path.dirname(__file__)
runpy.run_path(os.path.join(own_folder, "sitecustomize.py"))["keep_to_worktree"]()

del sys.argv[0]
if sys.argv[0] == "-m":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
elif sys.argv[0] == "-c":
    exec(sys.argv.pop(1), {"__name__": "__main__"})
else:
    runpy.run_path(sys.argv[0], run_name="__main__")
