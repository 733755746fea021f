"""Turned knobs of real effects, each with the words that may lead its failure. The labels are model-labelled.

The even rows were used for tuning, and the odd rows were not.
"""

import pytest_kudio as kudio


def board(effect, **fixed):
    def processor(**turned):
        import pedalboard

        return kudio.Processor.from_plugin(getattr(pedalboard, effect)(**fixed | turned))

    return processor


def zam(name, **fixed):
    return lambda **turned: kudio.Processor.from_plugin(f"/usr/lib/vst3/{name}.vst3").at(**fixed | turned)


def sox(effect, channels=1):
    raw = ["-t", "f32", "-r", "{sr}", "-c", "{channels}", "-"]
    return lambda x: kudio.Processor.from_command(
        ["sox", "-R", *raw, *raw, *effect.format(x).split()], channels=channels
    )


def ffmpeg(graph, channels=1):
    raw = ["-f", "f32le", "-ar", "{sr}", "-ac", "{channels}"]
    start = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af"]
    return lambda x: kudio.Processor.from_command([*start, graph.format(x), *raw, "-"], channels=channels)


def ladspa(plugin, controls, channels=1):
    return ffmpeg(f"ladspa={plugin}:c={controls}", channels)


# Each is (name, a function of the knob, the knob, its old value, its new value, the words).
KNOBS = [
    ("pedalboard low-pass", board("LowpassFilter"), "cutoff_frequency_hz", 2000, 2400, "corner"),
    ("pedalboard high-pass", board("HighpassFilter"), "cutoff_frequency_hz", 100, 130, "corner"),
    ("pedalboard bell gain", board("PeakFilter", cutoff_frequency_hz=1000), "gain_db", 6, 8, "gain"),
    ("pedalboard bell frequency", board("PeakFilter", gain_db=9, q=2), "cutoff_frequency_hz", 800, 1100, "corner"),
    ("pedalboard ladder cutoff", board("LadderFilter", resonance=0.3), "cutoff_hz", 900, 700, "corner"),
    ("pedalboard shelf gain", board("HighShelfFilter", cutoff_frequency_hz=4000), "gain_db", -4, -7, "gain"),
    ("sox band-pass", sox("bandpass {} 2q"), "x", 500, 600, "corner"),
    ("sox sinc", sox("sinc -{}"), "x", 4000, 3700, "corner"),
    ("ZamEQ2 boost", zam("ZamEQ2"), "boost_cut_1_db", 3, 5, "gain"),
    ("ffmpeg high-pass", ffmpeg("highpass=f={}"), "x", 300, 250, "corner"),
    ("pedalboard threshold", board("Compressor", ratio=4), "threshold_db", -20, -26, "curve"),
    ("pedalboard ratio", board("Compressor", threshold_db=-24), "ratio", 3, 5, "curve"),
    ("pedalboard release", board("Compressor", threshold_db=-24, ratio=4), "release_ms", 100, 200, "release"),
    ("pedalboard attack", board("Compressor", threshold_db=-24, ratio=4), "attack_ms", 10, 30, "attack"),
    ("ZamComp attack", zam("ZamComp", threshold_db=-30), "attack_ms", 10, 25, "attack"),
    ("ZamComp release", zam("ZamComp", threshold_db=-30), "release_ms", 80, 160, "release"),
    ("ZamComp make-up", zam("ZamComp", threshold_db=-30), "makeup_db", 0, 3, "gain"),
    ("ffmpeg threshold", ffmpeg("acompressor=threshold={}:ratio=4"), "x", 0.1, 0.05, "curve"),
    ("pedalboard gate", board("NoiseGate"), "threshold_db", -45, -38, "curve"),
    ("ffmpeg limiter", ffmpeg("alimiter=limit={}:level=0"), "x", 0.5, 0.35, "curve"),
    ("pedalboard room size", board("Reverb"), "room_size", 0.5, 0.7, "decay"),
    ("sox reverberance", sox("reverb {}"), "x", 40, 65, "decay"),
    ("pedalboard damping", board("Reverb"), "damping", 0.2, 0.8, "decay"),
    ("TAP reverb decay", ladspa("tap_reverb:tap_reverb", "c0={}", 2), "x", 1200, 1800, "decay"),
    ("sox pre-delay", sox("reverb 50 50 100 100 {}"), "x", 10, 30, "echo"),
    ("gverb time", ladspa("gverb_1216:gverb", "c1={}|c4=0"), "x", 1, 1.5, "decay"),
    ("pedalboard delay time", board("Delay", feedback=0.3), "delay_seconds", 0.25, 0.27, "echo"),
    ("pedalboard feedback", board("Delay", delay_seconds=0.2), "feedback", 0.3, 0.45, "echo decay"),
    ("sox echo level", sox("echo 0.8 0.7 120 {}"), "x", 0.3, 0.45, "echo"),
    ("ZamDelay time", zam("ZamDelay"), "time_ms", 160, 200, "echo"),
    ("sox delay", sox("delay {}"), "x", 0.002, 0.003, "latency"),
    ("ffmpeg echo time", ffmpeg("aecho=0.8:0.8:{}:0.4"), "x", 60, 75, "echo"),
    ("pedalboard chorus rate", board("Chorus"), "rate_hz", 1, 1.5, "modulation"),
    ("pedalboard phaser rate", board("Phaser"), "rate_hz", 1, 0.7, "modulation"),
    ("sox tremolo depth", sox("tremolo 6 {}"), "x", 40, 55, "modulation"),
    ("pedalboard chorus depth", board("Chorus"), "depth", 0.25, 0.4, "modulation"),
    ("ffmpeg vibrato depth", ffmpeg("vibrato=f=5:d={}"), "x", 0.3, 0.5, "modulation"),
    ("sox flanger speed", sox("flanger 0 2 0 71 {}"), "x", 0.5, 0.8, "modulation"),
    ("TAP tremolo rate", ladspa("tap_tremolo:tap_tremolo", "c0={}|c1=50"), "x", 4, 4.5, "modulation"),
    ("ffmpeg tremolo rate", ffmpeg("tremolo=f={}"), "x", 8, 9, "modulation"),
    ("pedalboard drive", board("Distortion"), "drive_db", 15, 20, "THD"),
    ("pedalboard clipping", board("Clipping"), "threshold_db", -6, -9, "THD"),
    ("sox overdrive", sox("overdrive {}"), "x", 10, 16, "THD"),
    ("pedalboard bit depth", board("Bitcrush"), "bit_depth", 8, 6, "THD"),
    ("ZamTube drive", zam("ZamTube"), "tube_drive", 2, 6, "THD"),
    ("TAP tube drive", ladspa("tap_tubewarmth:tap_tubewarmth", "c0={}"), "x", 2.5, 6, "THD"),
    ("pedalboard pitch", board("PitchShift"), "semitones", 3, 4, "pitch"),
    ("sox pitch", sox("pitch {}"), "x", -200, -230, "pitch"),
    ("ffmpeg frequency shift", ffmpeg("afreqshift=shift={}"), "x", 20, 40, "pitch"),
    ("TAP pitch", ladspa("tap_pitch:tap_pitch", "c0={}"), "x", 2, 5, "pitch"),
    ("ffmpeg extrastereo", ffmpeg("extrastereo=m={}:c=0", 2), "x", 1.5, 2, "width"),
    ("pedalboard reverb width", board("Reverb", dry_level=0), "width", 1, 0.5, "width"),
    ("ffmpeg side level", ffmpeg("stereotools=slev={}", 2), "x", 1, 0.7, "width"),
    ("ffmpeg balance", ffmpeg("stereotools=balance_out={}", 2), "x", 0, 0.3, "gain"),
    ("sox polarity", sox("vol {}"), "x", 0.5, -0.5, "polarity"),
    ("pedalboard gain", board("Gain"), "gain_db", -3, -3.5, "gain"),
]
