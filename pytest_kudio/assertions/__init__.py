"""The assert_* helpers."""
