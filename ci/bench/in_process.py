"""Run by the product's Python: call one function of the API, and print its reply and then its seconds."""

import importlib
import json
import pkgutil
import sys
import time

from todo_lint import flow

# A program that lives on has paid for its imports long ago.
importlib.import_module("git")
importlib.import_module("filelock")
for layer in ("formats", "repo", "rules", "merge", "check", "proof", "store", "team", "steps"):
    package = importlib.import_module(f"todo_lint.{layer}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)

function, (arguments, options) = getattr(flow, sys.argv[1]), json.loads(sys.argv[2])
start = time.perf_counter()
with flow.Session() as session:
    reply = function(session, *arguments, **options)
print(reply, time.perf_counter() - start)
