"""From a verified task to the base: `done`, `merge` and `refresh`."""
