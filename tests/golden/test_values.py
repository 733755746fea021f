"""`check_values`: named numbers of any size."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_kudio import AudioAssertionError

from ..support.goldens import Recorder
from .test_modes import NO_WORSE, entry


@dataclasses.dataclass
class Figures:
    thd_db: float
    harmonics_db: dict
    peak: np.ndarray


def test_named_values(tmp_path):
    golden = Recorder(tmp_path, "check_values")
    figures = Figures(-92.1, {2: -95.0, 3: -99.0}, np.array([1e-5, 0.5], np.float32))
    assert golden.record(figures).startswith("thd_db -92.1, harmonics_db.2 -95, harmonics_db.3 -99")
    assert not golden.fails(vars(figures) | {"peak": [1e-5, 0.5]})
    assert "peak 9.9999997e-06 / 0.5 -> 2e-05 / 0.5" in str(golden.failure(vars(figures) | {"peak": [2e-5, 0.5]}))
    assert not golden.fails(vars(figures) | {"harmonics_db": {2: -94, 3: -99}}, tolerance={"harmonics_db": 1})
    assert "peak is in the golden, but missing" in str(golden.failure({"thd_db": -92.1}))
    assert "finite" in str(golden.failure(vars(figures) | {"thd_db": np.nan}))
    for values, keywords, error in (
        ({}, {}, ValueError),
        ({"name": "text"}, {}, TypeError),
        ("text", {}, TypeError),
        (figures, {"tolerance": {"thd": 1}}, ValueError),
        (figures, {"better": {"thd_db": "less"}}, ValueError),
    ):
        with pytest.raises(error):
            golden.fails(values, **keywords)


def test_named_values_have_a_bar_too(tmp_path):
    golden = Recorder(tmp_path, "check_values")
    rules = {"tolerance": {"thd_db": 1}, "better": {"thd_db": "lower", "snr": "higher"}, **NO_WORSE}
    golden.record({"thd_db": -92, "snr": 60, "latency": 5}, **rules)
    assert golden.fails({"thd_db": -92, "snr": 60, "latency": 4}, **rules)
    golden.record({"thd_db": -91.5, "snr": 70, "latency": 5}, **rules)
    assert entry(golden)["bar"] == {"thd_db": [-92], "snr": [70], "latency": [5]}
    assert entry(golden)["scores"]["thd_db"] == [-91.5]
    with pytest.raises(AudioAssertionError, match="--kudio-allow-worse"):
        golden.record({"thd_db": -90.5, "snr": 70, "latency": 5}, **rules)


@pytest.mark.parametrize(
    ("old", "new", "keywords", "text"),
    [
        (2**45, 2**45 + 300, {}, "35184372088832 -> 35184372089132"),
        (2.0**45, 2.0**45 + 1, {}, "35184372088832 -> 35184372088833"),
        (2**63 + 1, 2**63 + 2, {}, "809 -> 9223372036854775810"),
        (1e-16, 9e-13, {}, "1e-16 -> 9e-13"),
        (0.0, 1e-20, {"mode": "lossy"}, "0 -> 1e-20"),
        (1.7e9 + 0.0012, 1.7e9 + 0.0015, {"tolerance": {"value": 1e-4}}, "1700000000.0012 -> 1700000000.0015"),
        ([0] * 9, [0] * 8 + [1], {}, "value[8] 0 -> 1"),
    ],
)
def test_very_large_and_very_small_numbers(tmp_path, old, new, keywords, text):
    golden = Recorder(tmp_path, "check_values")
    golden.record(old, **keywords)
    assert not golden.fails(old, **keywords)
    assert text in str(golden.failure(new, **keywords))


@given(st.floats(1, 10), st.integers(-30, 30), st.sampled_from([None, 0, 1e-14, 1e-9]))
def test_the_verdict_does_not_depend_on_the_unit(tmp_path_factory, digits, exponent, share):
    value, golden = digits * 10.0**exponent, Recorder(tmp_path_factory.mktemp("unit"), "check_values")
    keywords = {} if share is None else {"tolerance": {"value": share * value}}
    golden.record(value, **keywords)
    assert not golden.fails(value, **keywords)
    assert golden.fails(value * (1 + (2e-6 if share is None else 2 * share + 1e-11)), **keywords)


def test_a_large_count_that_was_stored_to_twelve_digits_still_passes(tmp_path):
    golden = Recorder(tmp_path, "check_values")
    golden.record(2**45)
    golden.file.write_text(golden.file.read_text().replace("35184372088832", "35184372088800.0"))
    assert not golden.fails(2**45)
    assert golden.fails(2**45 + 300)
