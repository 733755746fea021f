import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio.processors.figures import figure_findings
from tests.support import effects
from tests.support.formulas import known_figures, relative_error, whole
from tests.support.needs import needs

SR = 16000


def test_figures_lie_within_five_percent_of_their_formulas():
    for processor, truths in known_figures(0, SR):
        sheet = kudio.datasheet(processor, SR)
        assert {key: sheet[key] for key in truths if relative_error(key, sheet[key], truths[key]) > 0.05} == {}


def test_a_wire_has_no_figure_that_does_not_apply():
    sheet = kudio.datasheet(whole(lambda x, sr: x.astype(np.float32)), SR)
    assert {key.partition(" at ")[0] for key in sheet} == {"gain", "latency", "polarity", "group delay"}
    assert "gain at 1000 Hz" in str(sheet)
    with pytest.raises(KeyError, match="does not apply"):
        sheet["decay"]


def test_what_lies_under_the_noise_is_absent():
    sheet = kudio.datasheet(whole(lambda x, sr: effects.Dither(sr)(effects.Biquad(sr, hz=300)(x))), SR)
    assert sheet["gain at 100 Hz"] == pytest.approx(-6, abs=0.5)
    assert not [key for key in sheet if key.startswith(("gain at 6300", "THD", "aliasing", "echo", "modulation"))]


@pytest.mark.parametrize(
    ("processor", "turned", "lead"),
    [
        (effects.Biquad.processor(), {"hz": 1200}, "corner 1000 Hz -> 1200 Hz"),
        (effects.Biquad.processor(shape="high", hz=60), {"hz": 80}, "corner 60 Hz -> 80 Hz"),
        (effects.Fir.processor(taps=255), {"hz": 2800}, "corner"),
        (effects.Biquad.processor(shape="bell"), {"gain_db": 9}, "gain at 1000 Hz 6.0 dB -> 9.0 dB"),
        (effects.Compressor.processor(), {"ratio": 2}, "curve at 0 dBFS -15.0 dBFS -> -10.0 dBFS"),
        (effects.Compressor.processor(), {"makeup_db": 2}, "gain"),
        (effects.Shaper.processor(), {"drive": 3}, "THD"),
        (effects.Echo.processor(), {"ms": 260}, "echo time 250 ms -> 260 ms"),
        (effects.Reverb.processor(), {"seconds": 1.4}, "decay 1 s -> 1.4 s"),
        (effects.Tremolo.processor(), {"hz": 6}, "modulation rate 5 Hz -> 6 Hz"),
    ],
)
def test_the_turned_knob_leads(processor, turned, lead):
    moves = figure_findings(kudio.datasheet(processor, SR), kudio.datasheet(processor.at(**turned), SR))
    assert str(moves[0]).startswith(lead)


@needs("pedalboard")
def test_a_pitch_shifter_has_no_echo_or_polarity():
    import pedalboard

    sheet = kudio.datasheet(kudio.Processor.from_plugin(pedalboard.PitchShift(3.3), channels=1), SR)
    assert sheet["pitch"] == pytest.approx(330, abs=5)
    assert not [key for key in sheet if key.startswith(("echo", "polarity", "latency"))]
