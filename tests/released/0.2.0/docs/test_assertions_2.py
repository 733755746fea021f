import numpy as np
import pytest_kudio as kudio

clean = kudio.Signals().speech()
found = kudio.find_delay(clean, -np.pad(clean, (128, 0)), 16000)
assert str(found) == "lags by 128 samples (8.0 ms), correlation 1.000, polarity inverted"
