"""From work to the base: `verify`, `done`, `merge` and `refresh`."""
