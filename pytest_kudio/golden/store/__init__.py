"""Golden files: where they lie, what they hold, and how they change. Nothing here judges audio."""
