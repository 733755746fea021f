"""Plays a page of the manual as a reader would, in a project that has what the samples take for granted.

A `python` block is recorded and checked as a test module. If its first line is `# name.py`, it is only saved, for the
commands that follow. Each `$` line of a `console` block runs, and the lines under it must be in its output, with `...`
for any text. A `toml` block becomes pyproject.toml, and a check runs under it.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import soundfile

from pytest_kudio import Signals

from .project import UPDATE

ROOT = Path(__file__).parents[2]
SR = 16000
MY_PROJECT = """
import io
import os
import subprocess

import numpy as np
import pytest_kudio as kudio
from scipy import signal

CHANGED = "CHANGED" in os.environ


def denoise(samples, sr):
    output = np.convolve(samples, [0.25, 0.5, 0.25], "same")
    output[sr : sr + 320] *= not CHANGED
    return output


def pitch_shift(samples, sr):
    import pedalboard

    return pedalboard.PitchShift(3.3 if CHANGED else 3)(samples, sr)


def Reverb(sr):
    import pedalboard

    reverb = pedalboard.Reverb(room_size=0.7 if CHANGED else 0.5)
    return lambda block: reverb(block, sr, reset=False)


def speak(sentence):
    command = ["espeak-ng", "-v", "en-us", "-s", "110" if CHANGED else "150", "--stdout", sentence]
    return kudio.load(subprocess.run(command, capture_output=True, check=True).stdout)
"""
A_CHECK = "def test_it(kudio_golden, kudio_signals):\n    kudio_golden.check_audio(kudio_signals.sine(), 16000)\n"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def furnish(project):
    (project.path / "my_project.py").write_text(MY_PROJECT)
    signals = Signals(SR)
    for seed, name in enumerate("abcd"):
        clean = signals.speech(2, seed=seed)
        sides = {"clean": clean, "noisy": signals.mix(clean, signals.white_noise(2, seed=seed), 8)}
        for folder, samples in sides.items():
            (project.path / folder).mkdir(exist_ok=True)
            soundfile.write(project.path / folder / f"{name}.wav", samples, SR)
    if not (clone := project.path.parent / "pytest-kudio").exists():
        clone.symlink_to(ROOT)
    for role in ("AUTHOR", "COMMITTER"):
        project.monkeypatch.setenv(f"GIT_{role}_NAME", "reader")
        project.monkeypatch.setenv(f"GIT_{role}_EMAIL", "reader@example.com")
    for command in ("git init -b main", "git add .", "git commit -m Start"):
        subprocess.run(command.split(), check=True, capture_output=True)


def play(project, page):
    furnish(project)
    for number, (language, text) in enumerate(blocks(page)):
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                _run_command(project, command, shown.splitlines())
        elif language == "python" and (named := re.match(r"# (\w+\.py)\n", text)):
            (project.path / named[1]).write_text(text, "utf-8")
        elif language == "python":
            _record_and_check(project, f"test_sample_{number}.py", text)
        elif language == "toml":
            (project.path / "pyproject.toml").write_text(text, "utf-8")
            _record_and_check(project, f"test_sample_{number}.py", A_CHECK)


def _record_and_check(project, name, code):
    (project.path / name).write_text(f"{code}\n\ndef test_imported():\n    assert __name__\n", "utf-8")
    for flags in ([UPDATE], []):
        assert project.run_here(name, *flags).parseoutcomes().keys() == {"passed"}


def _run_command(project, command, shown):
    words, environment = shlex.split(command, comments=True), {}
    if words[0] == "env":
        environment, words = dict([words[1].split("=")]), words[2:]
    program, *arguments = words
    if program == "pytest":
        result = project.run_here(*arguments, **environment)
    elif program == "pytest-kudio":
        result = project.command(*arguments)
    elif program == "pip":  # It builds the package, and leaves this environment as it is.
        result = project.pytester.run(
            sys.executable, "-m", "pip", *arguments, "--dry-run", "--no-deps", "--no-build-isolation"
        )
    else:
        result = project.pytester.run(program, *arguments)
    assert (result.ret != 0) == any(re.search(r"\d+ failed", line) for line in shown), command
    output = re.sub(r" +", " ", result.stdout.str())
    for line in shown:
        assert re.search(".*".join(map(re.escape, " ".join(line.split()).split("..."))), output), line
