"""Recordings, real processors and planted faults, shared by the tests and the benchmarks."""
