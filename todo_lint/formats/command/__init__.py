"""A shell command taken apart, and what is known about test runners.

Each module builds on those before it: `shell` (the grammar), `calls` (the programs), `runners` (what they
are for), `forbidden` (rule I10), `status` (rule I3), and `judge`, which gives the verdict.
"""
