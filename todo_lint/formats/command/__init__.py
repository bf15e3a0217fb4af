"""A shell command taken apart, and what is known about test runners."""
