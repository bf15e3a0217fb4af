"""`init`, which sets a repository up, and `doctor`, which says what is missing.

Each part of the set-up (`driver`, `hooks`, `pre_commit`, `claude`, `agents`, `ci`, `migrate`) adds to one
`Draft`, which `init` then writes. Both commands return values, and `cli/flow_setup.py` puts them into words.
"""
