"""A whole processor: how it is run, its datasheet, and the search for its faults."""
