"""Snapshots as JSON, and back. docs/internals/golden-format.md specifies the fields."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, TypeAlias

from ...audio.facts import Outline
from ...audio.sketch import Sketch
from ...compare.snapshot import Definition, Snapshot
from ...dsp.frames import NOMINAL_RATE
from ...errors import GoldenError
from ...fingerprint.record import Fingerprint
from ...speech.prosody import Prosody
from ...speech.words import Hearing, Slip
from ..judge.scores import stored_score
from ..settings import Settings
from ..store.format import Entry

Snapshots: TypeAlias = dict[tuple[str, str], Snapshot]  # The key is a method and a clip.


def pair_entry(snapshot: Snapshot, settings: Settings) -> Entry:
    reference = {"reference": _outline_fields(snapshot.reference, 16)} if snapshot.reference else {}
    return {"kind": "scores", "metrics": _metric_fields(snapshot.metrics), **reference, **_fields(snapshot, settings)}


def pair_snapshot(entry: Entry) -> Snapshot:
    return _snapshot(entry, entry.get("reference"), entry["metrics"])


def corpus_entry(snapshots: Snapshots, settings: Settings) -> Entry:
    """Each clip's reference stands once, unless a method has it at another rate."""
    entry: Entry = {"kind": "corpus", "metrics": {}, "references": {}, "methods": {}}
    for (method, clip), snapshot in snapshots.items():
        fields = entry["methods"].setdefault(method, {})[clip] = _fields(snapshot, settings)
        entry["metrics"] |= _metric_fields(snapshot.metrics)
        reference = snapshot.reference and _outline_fields(snapshot.reference, 16)
        if reference and entry["references"].setdefault(clip, reference) != reference:
            fields["reference"] = reference
    return {key: value for key, value in entry.items() if value}


def corpus_snapshots(entry: Entry) -> Snapshots:
    references = entry.get("references", {})
    return {
        (method, clip): _snapshot(fields, fields.get("reference", references.get(clip)), entry.get("metrics", {}))
        for method, clips in entry["methods"].items()
        for clip, fields in clips.items()
    }


def probe_snapshots(entry: Entry) -> dict[str, Snapshot]:
    return {name: _snapshot(fields, None, {}) for name, fields in entry["probes"].items()}


def sketch_seconds(golden: Snapshot) -> float:
    """How long the cells of a golden's sketch are. Audio must be sketched alike to be compared with it."""
    return golden.output.sketches[0].cell / (golden.sr or NOMINAL_RATE)


def _fields(snapshot: Snapshot, settings: Settings) -> Entry:
    optional = {
        "dc": list(snapshot.dc),
        "input_dc": settings.mode.has_bar and snapshot.input_dc,
        "correlation": list(snapshot.correlations),
        "octaves_db": [list(levels) for levels in snapshot.octaves_db],
        "fingerprint": list(map(str, snapshot.fingerprints)),
        "checksums": settings.mode.is_exact and list(snapshot.checksums),
        "limits": dict(snapshot.limits),
        "match": snapshot.match != "waveform" and snapshot.match,
        "resampled_from": snapshot.resampled_from,
        "words": {str(index): _plain_fields(own) for index, own in snapshot.hearings.items()},
        "prosody": snapshot.prosody and _plain_fields(snapshot.prosody),
    }
    return {
        "sr": snapshot.sr,
        "scores": {name: [v and stored_score(v) for v in own] for name, own in snapshot.scores.items()},
        "delay": _short(snapshot.delays),
        "fractional_delay": _short(snapshot.measured_delays),
        "inverted": snapshot.inverted,
        **_outline_fields(snapshot.output, settings.sketch_bits),
        **{key: value for key, value in optional.items() if value},
    }


def _snapshot(fields: Entry, reference: Entry | None, metrics: Mapping[str, Entry]) -> Snapshot:
    known = Definition.__dataclass_fields__.keys()
    definitions = {name: Definition(**{key: d[key] for key in d.keys() & known}) for name, d in metrics.items()}
    return Snapshot(
        sr=fields["sr"],
        output=_outline(fields),
        reference=_outline(reference) if reference else None,
        dc=tuple(fields.get("dc", ())),
        input_dc=fields.get("input_dc", 0.0),
        octaves_db=tuple(map(tuple, fields.get("octaves_db", ()))),
        fingerprints=tuple(map(_fingerprint, fields.get("fingerprint", ()))),
        checksums=tuple(fields.get("checksums", ())),
        limits=fields.get("limits", {}),
        delays=tuple(fields["delay"]),
        measured_delays=tuple(fields.get("fractional_delay") or fields["delay"]),
        correlations=tuple(fields.get("correlation", ())),
        inverted=fields["inverted"],
        match=fields.get("match", "waveform"),
        resampled_from=fields.get("resampled_from"),
        hearings={int(index): _hearing(own) for index, own in fields.get("words", {}).items()},
        prosody=_prosody(fields["prosody"]) if "prosody" in fields else None,
        scores={name: tuple(values) for name, values in fields["scores"].items()},
        metrics={name: definition for name, definition in definitions.items() if name in fields["scores"]},
    )


def _plain_fields(record: Hearing | Prosody) -> Entry:
    return {key: value for key, value in json.loads(json.dumps(asdict(record))).items() if value != []}


def _hearing(fields: Entry) -> Hearing:
    slips = (Slip(own["start"], own["stop"], own["heard"], own["weight"]) for own in fields.get("slips", ()))
    return Hearing(fields["text"], fields["heard"], tuple(slips))


def _prosody(fields: Entry) -> Prosody:
    pauses, pitch_hz = tuple(map(tuple, fields["pauses"])), tuple(fields.get("pitch_hz", ()))
    sizes = [fields["seconds"], *pitch_hz]
    if not (all(len(own) == 2 for own in pauses) and len(pitch_hz) in (0, 3) and min(sizes) > 0):
        raise _corrupt("its prosody is not possible")
    return Prosody(fields["seconds"], pauses, fields["ending_db"], fields["background_db"], pitch_hz)


def _corrupt(how: object) -> GoldenError:
    remedy = "restore it from version control, or delete it and record it again with --kudio-update-golden"
    return GoldenError(f"the golden is corrupt ({how}), and is left alone: {remedy}")


def _fingerprint(text: str) -> Fingerprint:
    try:
        return Fingerprint.parse(text)
    except ValueError as error:
        raise _corrupt(error) from None


def _outline_fields(outline: Outline, bits: int) -> Entry:
    sketches = [str(sketch.rounded(bits)) for sketch in outline.sketches]
    return {"frames": outline.frames, "level_db": [*outline.levels_db], "grid": [*outline.grids], "sketch": sketches}


def _outline(fields: Entry) -> Outline:
    sketches = tuple(map(Sketch.parse, fields["sketch"]))
    return Outline(fields["frames"], tuple(fields["level_db"]), tuple(fields["grid"]), sketches)


def _metric_fields(metrics: Mapping[str, Definition]) -> dict[str, Entry]:
    return {name: {key: value for key, value in asdict(d).items() if value} for name, d in metrics.items()}


def _short(delays: Iterable[float | None]) -> list[Any]:
    return [delay if delay is None or delay % 1 else int(delay) for delay in delays]
