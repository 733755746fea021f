import pytest_kudio as kudio

signals = kudio.Signals(16000)
clean = signals.speech()
noisy = signals.mix(clean, signals.pink_noise(), snr_db=10)

assert round(kudio.snr(clean, noisy)) == 10
scores = kudio.score(clean, noisy, 16000)  # the first seven below
assert scores["stoi"] > 0.8
