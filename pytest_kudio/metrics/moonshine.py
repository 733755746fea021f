"""The recogniser: Moonshine (Jeffries et al., 2024) as ONNX, from the Hugging Face hub or a folder.

Its makers' package and onnx-asr give only a transcript. Telling a mishearing from a wrong word also takes the
likelihood of another sentence, so the model is run here.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..dsp.arrays import Array
from ..errors import DependencyError, require
from ..speech.words import PURPOSE
from .onnx_runtime import new_session, require_runtime

RATE = 16000
# The revision is pinned, so that no change on the hub can move a score. The weights are under the MIT licence.
DEFAULT_NAME, DEFAULT_REVISION = "onnx-community/moonshine-base-ONNX", "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad"
DEFAULT_MODEL = f"{DEFAULT_NAME}@{DEFAULT_REVISION}"
FILES = ("config.json", "tokenizer.json", "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx")
MOST_TOKENS_PER_SECOND = 15  # Nobody speaks so fast, and it ends a decoder that repeats itself.
_SPACE = "▁"
_OTHER_KINDS = "For another kind of model, pass a function as transcribe="


@dataclass(frozen=True)
class Model:
    name: str
    revision: str  # It is a commit of the hub, or for a folder a digest of the files.
    folder: Path


def find_model(model: str | os.PathLike[str]) -> Model:
    """A folder, or a name on the hub as `owner/name` or `owner/name@revision`."""
    if Path(model).is_dir():
        return _in_folder(Path(model).resolve())
    if not (isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+(@.+)?", model)):
        raise ValueError(f"transcribe={model!r} is neither a folder nor a model on the hub, as {DEFAULT_NAME!r} is")
    return _on_hub(DEFAULT_MODEL if model == DEFAULT_NAME else model)


@cache
def _in_folder(folder: Path) -> Model:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise ValueError(f"{folder} lacks {missing[0]}: it must be a copy of a model such as {DEFAULT_NAME}")
    _require_moonshine(folder)
    digest = hashlib.sha256()
    for name in FILES:
        digest.update((folder / name).read_bytes())
    return Model(folder.name, digest.hexdigest()[:40], folder)


@cache
def _on_hub(model: str) -> Model:
    hub, (name, _, revision) = require("huggingface_hub", PURPOSE, "asr"), model.partition("@")

    def fetch(file: str, revision: str | None) -> Path:
        try:
            return Path(hub.hf_hub_download(name, file, revision=revision))
        except Exception as error:  # The hub's client raises those of its HTTP library too.
            raise DependencyError(
                f"the recogniser {model} is not on this machine, and its {file} cannot be downloaded "
                f"({type(error).__name__}). Run once with the Hugging Face hub in reach, or pass a folder that holds "
                "the model as transcribe="
            ) from error

    folder = fetch(FILES[0], revision or None).parent  # The hub's cache names this folder after the commit.
    _require_moonshine(folder)
    for file in FILES[1:]:
        fetch(file, folder.name)
    return Model(name, folder.name, folder)


def _require_moonshine(folder: Path) -> None:
    if (kind := json.loads((folder / FILES[0]).read_bytes()).get("model_type")) != "moonshine":
        raise ValueError(f"{folder} holds a model of the type {kind!r}, and not 'moonshine'. {_OTHER_KINDS}")


class Moonshine:
    def __init__(self, folder: Path) -> None:
        config, tokenizer = (json.loads((folder / name).read_bytes()) for name in FILES[:2])
        runtime = require_runtime(PURPOSE, "asr")
        self._encoder, self._decoder = (new_session(runtime, str(folder / name)) for name in FILES[2:])
        self._start, self._end = config["decoder_start_token_id"], config["eos_token_id"]
        self._ids: dict[str, int] = tokenizer["model"]["vocab"]
        self._pieces = {token: piece for piece, token in self._ids.items()}
        merges = (merge.split(" ") if isinstance(merge, str) else merge for merge in tokenizer["model"]["merges"])
        self._ranks = {tuple(pair): rank for rank, pair in enumerate(merges)}
        self._no_past = {
            given.name: np.zeros((0, given.shape[1], 1, given.shape[3]), np.float32)
            for given in self._decoder.get_inputs()
            if given.name.startswith("past_key_values")
        }

    def encoded(self, samples: Array) -> Array:
        return self._encoder.run(None, {"input_values": samples[None].astype(np.float32)})[0]

    def transcript(self, encoded: Array, seconds: float) -> str:
        """The likeliest token at each step."""
        tokens, past = [self._start], self._no_past
        for _ in range(math.ceil(MOST_TOKENS_PER_SECOND * seconds)):
            logits, past = self._decode(encoded, tokens[-1:], past)
            if (token := int(logits[-1].argmax())) == self._end:
                break
            tokens.append(token)
        pieces = (self._pieces.get(token, "").replace(_SPACE, " ") for token in tokens[1:])
        data = (bytes.fromhex(own[3:5]) if re.fullmatch("<0x..>", own) else own.encode() for own in pieces)
        return b"".join(data).decode(errors="replace").strip()

    def log_likelihood(self, encoded: Array, words: Sequence[str]) -> float:
        """Of the audio saying these words and no more."""
        from scipy.special import log_softmax

        tokens = [token for word in words for token in self._tokens(word)]
        logits, _ = self._decode(encoded, [self._start, *tokens], self._no_past)
        return float(log_softmax(logits, axis=1)[np.arange(len(logits)), [*tokens, self._end]].sum())

    def _decode(self, encoded: Array, tokens: list[int], past: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
        has_past = past is not self._no_past
        given = {"input_ids": [tokens], "encoder_hidden_states": encoded, "use_cache_branch": [has_past]}
        logits, *present = self._decoder.run(None, given | past)
        # Only the first step gives what the decoder keeps of the audio.
        pairs = zip(past, present, strict=True)
        return logits[0], {name: past[name] if has_past and "encoder" in name else own for name, own in pairs}

    def _tokens(self, word: str) -> list[int]:
        """Byte-pair encoding (Sennrich et al., 2016). A character that the model lacks is spelt as its bytes."""
        pieces = [_SPACE, *word]
        while known := [(self._ranks[p], at) for at, p in enumerate(itertools.pairwise(pieces)) if p in self._ranks]:
            at = min(known)[1]
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
        spelt = ([own] if own in self._ids else [f"<0x{byte:02X}>" for byte in own.encode()] for own in pieces)
        return [self._ids[piece] for own in spelt for piece in own]


@cache
def loaded(folder: Path) -> Moonshine:
    return Moonshine(folder)
