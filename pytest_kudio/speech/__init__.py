"""What a voice says, and how it says it."""
