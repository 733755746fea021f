"""A failure's audio, lined up and cut to its faults, for the report's player and for the failure's files."""
