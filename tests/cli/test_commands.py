import json

import numpy as np
import pytest
import soundfile

from pytest_kudio.cli import main

from ..support.processors import delayed


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, clean, noisy):
    monkeypatch.chdir(tmp_path)
    files = {
        "clean/a": clean,
        "noisy/a": noisy,
        "out/a": (clean + noisy) / 2,
        "late": delayed(noisy, 128),
        "other": noisy - clean,
    }
    for name, samples in (files | {"silent": 0 * clean, "short": clean[:3000], "nan": clean * np.nan}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(f"{name}.wav", samples, 16000, "FLOAT")

    def run(command):
        try:
            status = main(command.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_align(run):
    status, text, _ = run("align clean/a.wav late.wav --metrics")
    assert (status, "lags by 128 samples (8.0 ms)" in text, "lined up" in text) == (0, True, True)
    record = json.loads(run("align clean/a.wav late.wav --metrics --json")[1])
    assert (record["delay"], record["inverted"], round(record["si_sdr_after"])) == (128, False, 12)
    status, text, _ = run("align clean/a.wav other.wav")
    assert (status, "do not look like the same recording" in text) == (1, True)


def test_score(run):
    assert json.loads(run("score clean/a.wav noisy/a.wav --json")[1])["snr"] == pytest.approx(12)
    assert "PESQ (wb, lqo)" in run("score clean/a.wav noisy/a.wav --metrics snr,pesq")[1]
    assert "PESQ (nb, raw)" in run("score clean/a.wav noisy/a.wav --metrics pesq --pesq-mode nb --pesq-scale raw")[1]
    assert "lags by 128" in run("score clean/a.wav late.wav")[2]
    _, text, warning = run("score short.wav short.wav --json")
    assert json.loads(text)["stoi"] is None
    assert "too short" in warning


def test_explain(run):
    assert "lags by 128" in run("explain clean/a.wav late.wav")[1]
    assert run("explain clean/a.wav clean/a.wav")[1] == "no difference beyond rounding\n"
    assert json.loads(run("explain clean/a.wav nan.wav --json")[1])["findings"][0]["kind"] == "non_finite"


def test_evaluate(run, tmp_path):
    status, text, _ = run("evaluate clean noisy --method half=out --csv scores.csv --metrics snr")
    assert (status, text.splitlines()[-1].split()) == (0, ["half", "1", "of", "1", "18.02", "(+6.02)"])
    assert (tmp_path / "scores.csv").read_text().startswith("method,name,snr,snr_improvement,problem\nbaseline,a,")
    (tmp_path / "late.wav").replace(tmp_path / "out/a.wav")
    status, text, _ = run("evaluate clean --method out --json")
    assert (status, "lags by 128" in json.loads(text)["per_file"][0]["problem"]) == (1, True)
    assert run("evaluate clean --method out --delay 128")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "",
        "align clean/a.wav",
        "align clean/a.wav absent.wav",
        "align clean/a.wav silent.wav",
        "score clean/a.wav nan.wav",
        "score clean/a.wav clean",
        "score clean/a.wav noisy/a.wav --metrics nothing",
        "explain nan.wav clean/a.wav",
        "evaluate absent",
        "evaluate clean",
        "evaluate late.wav",
        "evaluate clean noisy --key (",
        "evaluate clean noisy --by snr",
        "evaluate clean noisy --jobs 0",
        "evaluate clean noisy --delay 5",
        "evaluate clean --method out --delay 5 --delay 0",
        "evaluate clean --method out --delay 5 --delay out=0",
        "evaluate clean --method out --delay other=5",
        "evaluate clean --method out --pesq-mode nb",
        "evaluate clean --method out --metrics snr --backend reference",
        "evaluate clean --method out --match spectrum --inverted",
        "evaluate clean --method out --match content --delay 5",
        "evaluate clean --method out --match content --length-tolerance 5",
        "score clean/a.wav noisy/a.wav --pesq-scale raw",
        "score clean/a.wav noisy/a.wav --pesq-split",
        "score clean/a.wav noisy/a.wav --metrics snr --backend reference",
        "align clean/a.wav noisy/a.wav --match spectrum --metrics",
        "accept clean",
    ],
)
def test_bad_input_gets_one_line(run, command):
    status, text, error = run(command)
    assert (status, text, len(error.splitlines())) == (2, "", 1)
