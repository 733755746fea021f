"""Which of the detectors' suspects are faults when there is neither a reference nor a golden to compare with.

A suspect counts only if it is foreign to the sound around it. `context` says what a sound does by itself.
"""
