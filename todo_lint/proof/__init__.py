"""Running commands, reading each test's result, and giving a verdict."""
