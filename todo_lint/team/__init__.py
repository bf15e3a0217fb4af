"""Handles, leases, comments, reviews and triage."""
