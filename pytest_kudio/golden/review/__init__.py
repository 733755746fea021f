"""What changed between two stored goldens, for `pytest-kudio diff` and for renamed tests."""
