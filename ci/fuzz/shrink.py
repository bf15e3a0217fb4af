"""Cut an input down to what its fault needs: `cd ci && python -m fuzz.shrink TARGET FILE...`."""

import re
import sys
from pathlib import Path

from fuzz.support import CUT
from fuzz.targets import fault_of


def shrink(target, data):
    fault = fault_of(target, data)
    for pattern in (rf"[^\n{CUT}]*\n|[^\n{CUT}]+", rf" ?[^ \n{CUT}]+"):
        while smaller := next((cut for cut in _cuts(data, pattern) if fault_of(target, cut) == fault), None):
            data = smaller
    return data


def _cuts(data, pattern):
    """Less one line or word: first wherever it stands, as in all three sides of a merge, then once."""
    found = list(re.finditer(pattern, data))[::-1]
    for piece in dict.fromkeys(match[0] for match in found):
        yield re.sub(pattern, lambda match, piece=piece: "" if match[0] == piece else match[0], data)
    yield from (data[: match.start()] + data[match.end() :] for match in found)


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    for path in paths:
        text = Path(path).read_bytes().decode(errors="ignore")
        found = fault_of(name, text)
        print(found or "no fault", shrink(name, text).split(CUT) if found else path, sep="\n  ")
