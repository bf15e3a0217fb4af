"""The benchmark. `python3 ci/bench --help` lists its groups."""
