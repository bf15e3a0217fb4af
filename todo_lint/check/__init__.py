"""Running the rules and applying their fixes."""
