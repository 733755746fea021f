"""What an update records: the entry, the output that is kept beside it, and when recording is allowed."""
