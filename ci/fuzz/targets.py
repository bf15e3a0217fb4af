"""The targets by name."""

import traceback
from pathlib import Path

from fuzz.command import command
from fuzz.fix import fix
from fuzz.formats import changelog, plan, tree
from fuzz.merge import merge

TARGETS = {target.__name__: target for target in (tree, changelog, plan, command, fix, merge)}


def fault_of(target, data):
    """What goes wrong with this input, or None. Inputs with one fault get one name."""
    try:
        TARGETS[target](data)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        said = str(error).partition("\n")[0] if isinstance(error, AssertionError) else ""
        return said or f"{type(error).__name__} in {Path(place.filename).stem}.{place.name}"
    return None
