import pytest

import pytest_kudio as kudio


def test_a_click_is_found(kudio_signals):
    tone = kudio_signals.sine(440, 1, 48000)
    kudio.assert_clean(tone, 48000)

    tone[24000] += 0.4
    with pytest.raises(kudio.AudioAssertionError, match="click at 0.50 s"):
        kudio.assert_clean(tone, 48000)
    kudio.assert_clean(tone, 48000, click=False)
