"""What each command of `todo-flow` does. A step takes a session, and returns a typed value."""
