"""Changes that other people wrote: ffmpeg's filters, and Debian's LADSPA plugins (swh-plugins and tap-plugins)."""

import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

FAINTEST_CHANGE_DB = -25.0  # An effect that changes an output by less than this is not at an audible setting there.
LONGEST_LATENCY_SECONDS = 0.25


def ladspa(file, label, *controls):
    return f"ladspa=f={file}:p={label}" + (f":c={'|'.join(map(str, controls))}" if controls else "")


ANY_CHANNELS = {
    "acompressor": "acompressor=threshold=0.03:ratio=4",
    "acontrast": "acontrast=75",
    "acrusher": "acrusher=bits=5:mix=1:aa=0",
    "adynamicsmooth": "adynamicsmooth=sensitivity=2:basefreq=1000",
    "aecho": "aecho=1:1:150:0.18",
    "aemphasis": "aemphasis=type=75fm",
    "aexciter": "aexciter=amount=4:freq=2000",
    "afade": "afade=t=out:st=2.5:d=2",
    "afftdn": "afftdn=nr=20:nf=-25",
    "afreqshift": "afreqshift=shift=12",
    "agate": "agate=threshold=0.08:ratio=4",
    "alimiter": "alimiter=limit=0.12",
    "aphaser": "aphaser",
    "asoftclip": "volume=4,asoftclip=type=tanh",
    "asubboost": "asubboost",
    "atilt": "atilt=freq=1000:slope=-0.3",
    "bandreject": "bandreject=f=700:t=o:w=0.5",
    "bass": "bass=g=5:f=250",
    "chorus": "chorus=0.7:0.9:55:0.4:0.25:2",
    "compand": "compand=attacks=0.02:decays=0.2:points=-80/-60|-40/-25|0/-10",
    "crystalizer": "crystalizer=i=2",
    "dynaudnorm": "dynaudnorm=f=50:g=5",
    "equalizer": "equalizer=f=1000:t=o:w=1:g=5",
    "flanger": "flanger",
    "highpass": "highpass=f=300",
    "lowpass": "lowpass=f=2000",
    "rubberband": "rubberband=pitch=1.02",
    "speechnorm": "speechnorm=e=12:r=0.01",
    "treble": "treble=g=-6:f=2000",
    "tremolo": "tremolo=f=12:d=0.4",
    "vibrato": "vibrato=f=6:d=0.4",
    "swh am_pitchshift": ladspa("am_pitchshift_1433", "amPitchshift", 0.97, 4),
    "swh retro_flange": ladspa("retro_flange_1208", "retroFlange", 2.5, 1),
    "swh comb": ladspa("comb_1190", "comb", 200, 0.4),
    "swh crossover": ladspa("crossover_dist_1404", "crossoverDist", 0.03, 0.5),
    "swh divider": ladspa("divider_1186", "divider", 2),
    "swh diode": ladspa("diode_1185", "diode", 0.6),
    "swh dj_flanger": ladspa("dj_flanger_1438", "djFlanger", 0, 1.5, 4, 30),
    "swh foldover": "volume=3," + ladspa("foldover_1213", "foldover", 0.8, 0.2),
    "swh foverdrive": ladspa("foverdrive_1196", "foverdrive", 3),
    "swh hard_limiter": ladspa("hard_limiter_1413", "hardLimiter", -18, 1, 0),
    "swh multivoice_chorus": ladspa("multivoice_chorus_1201", "multivoiceChorus", 3, 15, 1, 1.5, 9, -6),
    "swh phaser": ladspa("phasers_1217", "lfoPhaser", 1, 0.6, 0.4, 1),
    "swh valve_rect": ladspa("valve_rect_1405", "valveRect", 0.6, 0.4),
    "swh ringmod": ladspa("ringmod_1188", "ringmod_1i1o1l", 1, 40, 1, 0, 0, 0),
    "swh satan_maximiser": ladspa("satan_maximiser_1408", "satanMaximiser", 20, -25),
    "swh sc1": ladspa("sc1_1425", "sc1", 10, 100, -28, 5, 3, 0),
    "swh shaper": ladspa("shaper_1187", "shaper", 1.4),
    "swh sifter": ladspa("sifter_1210", "sifter", 12),
    "swh sinus_wavewrapper": ladspa("sinus_wavewrapper_1198", "sinusWavewrapper", 1.5),
    "swh transient": ladspa("transient_1206", "transient", 0.6, -0.4),
    "swh valve": ladspa("valve_1209", "valve", 0.7, 0.5),
    "tap pitch": ladspa("tap_pitch", "tap_pitch", 0.4, 0, -90, 0),
    "tap reflector": ladspa("tap_reflector", "tap_reflector", 200, 0, -12),
    "tap sigmoid": ladspa("tap_sigmoid", "tap_sigmoid", 8, 0),
    "tap tremolo": ladspa("tap_tremolo", "tap_tremolo", 4, 40, 0),
    "tap tubewarmth": "volume=2," + ladspa("tap_tubewarmth", "tap_tubewarmth", 10, 10),
    "tap vibrato": ladspa("tap_vibrato", "tap_vibrato", 5, 2, -90, 0),
}
STEREO_ONLY = {
    "apulsator": "apulsator=hz=1:amount=0.5",
    "bs2b": "bs2b=profile=cmoy",
    "crossfeed": "crossfeed=strength=0.7",
    "extrastereo": "extrastereo=m=2",
    "haas": "haas",
    "stereotools": "stereotools=balance_out=0.3",
    "stereowiden": "stereowiden",
    "swh karaoke": ladspa("karaoke_1409", "karaoke", -6),
    "tap autopan": ladspa("tap_autopan", "tap_autopan", 2, 50, 0),
    "tap reverb": ladspa("tap_reverb", "tap_reverb", 1500, 0, -10, 1, 1, 1, 1, 0),
}


def effects_of(half, channels):
    """Every other effect, in the order of a hash of their names."""
    groups = [ANY_CHANNELS, *[STEREO_ONLY] * (channels == 2)]
    ordered = [sorted(group.items(), key=lambda item: zlib.crc32(item[0].encode())) for group in groups]
    return dict(item for items in ordered for item in items[half == "report" :: 2])


def through_ffmpeg(inputs, sr, *steps):
    """A step is a suffix and, for each input, the options. One process serves all, since ffmpeg starts slowly."""
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{index}.wav" for index in range(len(inputs))]
        for name, samples in zip(names, inputs, strict=True):
            soundfile.write(Path(folder) / name, samples, sr, "FLOAT")
        for suffix, options in steps:
            command = ["ffmpeg", "-v", "error", *(word for name in names for word in ("-i", name))]
            names = [f"{name}.{suffix}" for name in names]
            for index, (name, own) in enumerate(zip(names, options, strict=True)):
                command += ["-map", str(index), *own, name]
            subprocess.run(command, cwd=folder, check=True)
        return [soundfile.read(Path(folder) / name, always_2d=True)[0] for name in names]


def applied(effects, inputs, sr):
    """Each effect on its own input, with its level, latency and length undone. Inaudible ones are left out."""
    options = [["-af", graph, "-ar", str(sr), "-c:a", "pcm_f32le"] for graph in effects.values()]
    changed = {}
    for name, dry, wet in zip(effects, inputs, through_ffmpeg(inputs, sr, ("wav", options)), strict=True):
        wet = np.nan_to_num(wet)
        fits = signal.correlate(wet[:, 0], dry[:, 0])[len(dry) - 1 :][: round(LONGEST_LATENCY_SECONDS * sr)]
        # An effect that keeps little of the waveform has no one latency.
        latency = int(fits.argmax()) if fits.max() > 0.8 * np.linalg.norm(wet[:, 0]) * np.linalg.norm(dry[:, 0]) else 0
        wet = np.concatenate([wet[latency:], dry[len(wet) - latency :] * wet.std() / dry.std()])[: len(dry)]
        wet = wet * dry.std() / wet.std()
        if (wet - dry).std() > 10 ** (FAINTEST_CHANGE_DB / 20) * dry.std():
            changed[name] = wet
    return changed
