"""Files as ffmpeg and sox write them, and what ffmpeg decodes from each."""

import subprocess
from dataclasses import dataclass

import numpy as np
import soundfile

from pytest_kudio import Signals

SR, FRAMES = 48000, 72001
EXACT, LOSSY = 1e-9, 2e-6
OPUS = 2e-3  # libopus against FFmpeg's own decoder
DOLBY = 1e-4  # versions of FFmpeg differ by 1.4e-5
IMA = 1e-2  # decoders round IMA ADPCM's steps in two ways, and FFmpeg has used both


@dataclass(frozen=True)
class Recipe:
    """The name says who writes it: `sox-` is sox, `piped` goes through a pipe, and `remux-` is copied from a file."""

    name: str
    options: str = ""
    within: float = EXACT
    needs_av: bool = False
    shows_cut: bool = True

    @property
    def stated_frames(self):
        """Where the padding of AAC starts, which Debian's ffmpeg decodes too. An edit list counts in milliseconds."""
        if self.name == "fragments.mp4":  # It has no edit list, so it keeps the encoder's delay.
            return FRAMES + 1024
        return FRAMES // 48 * 48 if self.name.endswith(".m4a") and "alac" not in self.name else None


def _layout(name):
    """Each speaker gets its own level, so that a wrong order shows."""
    count = sum(map(int, name.split("."))) if name[0].isdigit() else 4
    return f"-af pan={name}|" + "|".join(f"c{i}={0.9 - 0.1 * i:.1f}*c{i % 2}" for i in range(count))


RECIPES = [
    *(Recipe(f"{codec}.wav", f"-c:a pcm_{codec}") for codec in ("u8", "s16le", "s24le", "s32le", "f32le", "f64le")),
    *(Recipe(f"{codec}.wav", f"-c:a {codec}") for codec in ("pcm_mulaw", "pcm_alaw", "adpcm_ms")),
    Recipe("ima.wav", "-c:a adpcm_ima_wav", IMA),
    Recipe("gsm.wav", "-c:a libgsm_ms -ar 8000 -ac 1"),
    Recipe("mp3.wav", "-c:a libmp3lame", LOSSY),
    Recipe("rf64.wav", "-rf64 always"),
    Recipe("bext.wav", "-write_bext 1 -write_peak on"),
    Recipe("16.w64"),
    Recipe("24.w64", "-c:a pcm_s24le"),
    Recipe("float.w64", "-c:a pcm_f32le", needs_av=True),
    Recipe("16.aiff", "-write_id3v2 1 -metadata title=a"),
    Recipe("24.aiff", "-c:a pcm_s24be"),
    Recipe("float.aiff", "-c:a pcm_f32be"),
    Recipe("sowt.aiff", "-c:a pcm_s16le"),
    Recipe("16.caf"),
    Recipe("float.caf", "-c:a pcm_f32le"),
    Recipe("alac.caf", "-c:a alac", needs_av=True),
    Recipe("16.au"),
    Recipe("mulaw.au", "-c:a pcm_mulaw"),
    Recipe("16.voc", needs_av=True),
    Recipe("16.flac", "-sample_fmt s16"),
    Recipe("24.flac"),
    Recipe("flac.oga", needs_av=True),
    Recipe("flac.mka", "-c:a flac", needs_av=True),
    Recipe("alac.m4a", "-c:a alac", needs_av=True),
    Recipe("24.wv", needs_av=True),
    Recipe("24.tta", needs_av=True),
    Recipe("vorbis.ogg", "", LOSSY),
    Recipe("opus.opus", "", OPUS),
    Recipe("speex.spx", "-ar 16000", 1e-4, needs_av=True),
    Recipe("cbr.mp3", "", LOSSY),
    Recipe("vbr.mp3", "-q:a 2 -write_id3v1 1 -metadata title=a", LOSSY),
    Recipe("mono-22k.mp3", "-ar 22050 -ac 1", LOSSY),
    Recipe("bare-cbr.mp3", "-write_xing 0 -ar 44100", LOSSY),
    Recipe("bare-vbr.mp3", "-write_xing 0 -q:a 2", LOSSY),
    Recipe("bare-8k.mp3", "-write_xing 0 -q:a 2 -ar 8000", LOSSY),
    Recipe("layer2.mp2", "", 1e-4),
    Recipe("aac.m4a", "", LOSSY, needs_av=True),
    Recipe("faststart.m4a", "-movflags +faststart", LOSSY, needs_av=True),
    Recipe("fragments.mp4", "-movflags empty_moov -frag_duration 300000", LOSSY, needs_av=True),
    Recipe("adts.aac", "", LOSSY, needs_av=True),
    Recipe("opus.webm", "", LOSSY, needs_av=True),
    Recipe("vorbis.webm", "-c:a libvorbis", LOSSY, needs_av=True),
    Recipe("v2.wma", "", LOSSY, needs_av=True),
    Recipe("dolby.ac3", "", DOLBY, needs_av=True),
    Recipe("dolby.eac3", "", DOLBY, needs_av=True),
    *(Recipe(f"{name}.wav", _layout(name)) for name in ("2.1", "3.1", "4.0", "4.1", "quad", "5.1", "6.1", "7.1")),
    *(Recipe(f"{name}.ogg", _layout(name), LOSSY) for name in ("3.0", "quad", "5.0", "5.1", "6.1", "7.1")),
    *(Recipe(f"{name}.opus", _layout(name), OPUS) for name in ("5.1", "7.1")),
    *(
        Recipe(f"{name}.{suffix}", _layout(name))
        for name in ("2.1", "4.0", "5.1")
        for suffix in ("flac", "aiff", "caf")
    ),
    Recipe("3.1.w64", _layout("3.1")),
    Recipe("2.1.wv", _layout("2.1"), needs_av=True),
    Recipe("4.0.m4a", _layout("4.0"), LOSSY, needs_av=True),
    Recipe("5.1.m4a", _layout("5.1"), LOSSY, needs_av=True),
    Recipe("7.1.webm", _layout("7.1"), LOSSY, needs_av=True),
    *(Recipe(f"piped.{name}", f"-f {name}", shows_cut=False) for name in ("wav", "aiff", "au", "w64")),
    Recipe("piped.caf", "-f caf", shows_cut=False),
    Recipe("piped-rf64.wav", "-f wav -rf64 always", shows_cut=False),
    Recipe("piped.flac", "-f flac"),
    Recipe("piped.mp3", "-f mp3", LOSSY),
    Recipe("piped.ogg", "-f ogg", LOSSY),
    Recipe("piped.webm", "-f webm", LOSSY, needs_av=True),
    Recipe("remux-webm.opus", "-i opus.webm", LOSSY, needs_av=True),
    Recipe("remux-webm.ogg", "-i vorbis.webm", LOSSY),
    Recipe("remux-late.opus", "-ss 0.3 -i opus.opus", LOSSY, needs_av=True),
    Recipe("remux-late.ogg", "-ss 0.3 -i vorbis.ogg", LOSSY, needs_av=True),
    Recipe("remux-late.mp3", "-ss 0.3 -i vbr.mp3", LOSSY),
    *(Recipe(f"sox-{bits}.wav", f"-b {bits}") for bits in (8, 16, 24, 32)),
    Recipe("sox-float.wav", "-e float"),
    Recipe("sox-rifx.wav", "-b 16 -B"),
    Recipe("sox-ima.wav", "-e ima-adpcm", IMA),
    *(Recipe(f"sox-16.{suffix}", "-b 16") for suffix in ("aiff", "aifc", "au", "caf", "w64", "sph", "flac")),
    Recipe("sox-mulaw.sph", "-e mu-law"),
    Recipe("sox-24.flac"),
    Recipe("sox-16.wv", "-b 16", needs_av=True),
    Recipe("sox-vorbis.ogg", "", LOSSY),
    *(Recipe(f"sox-piped.{name}", f"-b 16 -t {name}", shows_cut=False) for name in ("wav", "aiff", "au", "sph")),
    Recipe("sox-piped.flac", "-t flac"),
    *(Recipe(f"sox-piped.{name}", f"-b 16 -t {name}") for name in ("w64", "caf")),
]


def run(command, folder, **options):
    return subprocess.run(command.split(), cwd=folder, check=True, capture_output=True, **options).stdout


def write_all(folder):
    """Each recipe's file, and beside it `NAME.f64.wav`, which ffmpeg decodes from it."""
    signals = Signals(SR)
    samples = (signals.speech(2, channels=2) + 0.1 * signals.white_noise(2, channels=2))[:FRAMES]
    soundfile.write(folder / "source.wav", samples, SR, "PCM_24")
    ffmpeg = "ffmpeg -v error -y"
    at_once = [recipe for recipe in RECIPES if not recipe.name.startswith(("sox-", "piped", "remux-"))]
    run(f"{ffmpeg} -i source.wav " + " ".join(f"{recipe.options} {recipe.name}" for recipe in at_once), folder)
    for recipe in RECIPES:
        name, options = recipe.name, recipe.options
        if name.startswith("sox-piped"):
            command = f"sox -R -t f64 -r {SR} -c 2 - {options} -"
            (folder / name).write_bytes(run(command, folder, input=samples.tobytes()))
        elif name.startswith("sox-"):
            run(f"sox -R source.wav {options} {name}", folder)
        elif name.startswith("piped"):
            (folder / name).write_bytes(run(f"{ffmpeg} -i source.wav {options} -", folder))
        elif name.startswith("remux-"):
            run(f"{ffmpeg} {options} -c copy {name}", folder)
    # ffmpeg cannot read all that it pipes, and misreads big-endian WAV. These files hold the same samples.
    stand_ins = dict.fromkeys(("piped.aiff", "piped.w64", "piped.caf", "piped-rf64.wav"), "16.aiff")
    stand_ins["sox-rifx.wav"] = "sox-16.wav"
    stand_ins |= dict.fromkeys(("sox-piped.w64", "sox-piped.caf"), "sox-piped.wav")
    inputs = " ".join(f"-i {stand_ins.get(recipe.name, recipe.name)}" for recipe in RECIPES)
    outputs = " ".join(f"-map {i}:a -c:a pcm_f64le {recipe.name}.f64.wav" for i, recipe in enumerate(RECIPES))
    run(f"{ffmpeg} {inputs} {outputs}", folder)


def decoded_by_ffmpeg(folder, recipe):
    samples, sr = soundfile.read(folder / f"{recipe.name}.f64.wav", dtype=np.float64)
    return samples[: recipe.stated_frames], sr
