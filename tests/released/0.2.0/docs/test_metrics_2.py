import pytest_kudio as kudio

if "dnsmos_ovrl" in kudio.available_metrics():
    recording = kudio.Signals(48000).speech(5)
    kudio.assert_score(None, recording, 48000, metric="dnsmos_bak", at_least=2.5)
