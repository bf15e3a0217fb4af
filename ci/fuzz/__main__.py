"""Fuzz one target with atheris: `cd ci && python -m fuzz TARGET FOLDER [SECONDS]`.

A fault does not stop the run. The shortest input for each is kept in FOLDER/faults, and
`python -m fuzz.shrink TARGET FILE` cuts it down.
"""

import argparse
import random
import signal
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["todo_lint"]):
    from fuzz.inputs import DICTIONARY, mutate, seeds
    from fuzz.targets import TARGETS, fault_of
    from todo_lint.rules.catalog import all_rules

    all_rules()  # imports each family of rules, which is otherwise left until it is needed

HANG_SECONDS = 5


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    args = parser.parse_args()
    corpus, faults, dictionary = (args.folder / name for name in ("corpus", "faults", "dictionary"))
    for folder in (corpus, faults):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(args.target)):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    dictionary.write_text("".join(f'"{_in_hex(word)}"\n' for word in DICTIONARY))

    def run(data):
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        fault = fault_of(args.target, data.decode(errors="ignore"))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        path = fault and faults / "".join(char if char.isalnum() else "-" for char in fault)
        if path and (not path.exists() or len(data) < path.stat().st_size):
            path.write_bytes(data)

    signal.signal(signal.SIGVTALRM, _hang)
    options = [
        f"-max_total_time={args.seconds}",
        f"-dict={dictionary}",
        "-max_len=4096",
        "-print_final_stats=1",
    ]
    atheris.Setup([sys.argv[0], str(corpus), *options], run, custom_mutator=_mutate)
    atheris.Fuzz()


def _mutate(data, max_size, seed):
    rng = random.Random(seed)
    if rng.random() < 0.3:
        return atheris.Mutate(data, max_size)
    return mutate(data.decode(errors="ignore"), rng).encode()[:max_size]


def _hang(*_):
    raise TimeoutError("a hang")


def _in_hex(word):
    return "".join(f"\\x{byte:02x}" for byte in word.encode())


main()
