"""A small record of how an output sounds along time, and what two such records say about a change."""
