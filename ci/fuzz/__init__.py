"""Fuzzing: each target takes any text and asserts what must hold for it."""
