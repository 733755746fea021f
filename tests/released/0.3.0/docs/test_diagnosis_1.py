import numpy as np
import pytest_kudio as kudio

clean = kudio.Signals().speech()
broken = 0.5 * np.pad(clean, (128, 0))
broken[16000:16320] = 0

explanation = kudio.explain(clean, broken, 16000)
assert [finding.kind for finding in explanation.findings] == ["delay", "gain", "dropout"]
