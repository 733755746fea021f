import json

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

from .support.processors import delayed
from .support.recordings import SHARED

pytestmark = pytest.mark.skipif(not (SHARED / "conformance").is_dir(), reason="needs the published conformance files")


def conformance(name):
    return soundfile.read(SHARED / "conformance" / name)[0]


def expected():
    return json.loads((SHARED / "conformance/expected.json").read_text())


def test_published_scores():
    for case in expected()["cases"]:
        processed = delayed(conformance(case["processed"]), case.get("shift", 0)) * case.get("gain", 1)
        names = [*case["scores"], *case.get("perfect", [])]
        scores = kudio.score(
            SHARED / "conformance" / case["reference"], processed, None, names, **case.get("options", {})
        )
        assert {name: scores[name] for name in case["scores"]} == pytest.approx(case["scores"], abs=case["within"]), (
            case
        )
        assert all(scores[name] > 100 for name in case.get("perfect", [])), case


def test_published_alignment():
    case, other = expected()["alignment"]
    reference = conformance(case["reference"])
    late = np.r_[np.zeros(case["zeros_prepended"]), conformance(case["processed"])]
    assert (
        str(kudio.find_delay(reference, late, 16000))
        == f"lags by 128 samples (8.0 ms), correlation {case['correlation']}"
    )
    with pytest.raises(kudio.AudioAssertionError) as failure:
        kudio.assert_si_sdr_at_least(reference, late, 10, 16000)
    assert str(failure.value).splitlines()[:4] == [
        f"SI-SDR is {case['si_sdr_as_is']} dB, below the required 10 dB",
        "  delay   processed lags by 128 samples (8.0 ms), correlation 0.968",
        "  length  processed has 64128 samples and the reference 64000: the delay accounts for it",
        f"  Lined up, it scores {case['si_sdr_aligned']} dB. If this latency is intended, pass delay=128.",
    ]
    with pytest.raises(kudio.AlignmentError, match="do not look like the same recording"):
        kudio.align(reference, conformance(other["processed"]))
