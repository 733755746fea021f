import pytest_kudio as kudio
from scipy import signal

clean = kudio.Signals().speech()
rebuilt = signal.hilbert(clean).imag  # every phase turned by a quarter

assert kudio.explain(clean, rebuilt, 16000, match="spectrum").findings == ()
assert [finding.kind for finding in kudio.explain(clean, rebuilt / 2, 16000, match="spectrum").findings] == ["gain"]
