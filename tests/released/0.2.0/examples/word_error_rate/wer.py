"""A word error rate as a metric. Any transcriber will do: a function from mono samples at `sr` to text."""

import re

from pytest_kudio import Metric


def words(text):
    return re.findall(r"[\w']+", text.casefold())


def error_rate(said, heard):
    """Substituted, lost and added words, over the words that were said."""
    said, heard = words(said), words(heard)
    if not said:
        raise ValueError("there are no words to compare with: pass speech as the reference, or a script")
    edits = list(range(len(heard) + 1))
    for count, word in enumerate(said, 1):
        before, edits = edits, [count]
        for at, other in enumerate(heard):
            edits.append(min(before[at] + (word != other), before[at + 1] + 1, edits[at] + 1))
    return edits[-1] / len(said)


def word_error_rate(transcribe, script=None, sr=16000):
    """Against the script, with no reference; or without a script, against the words heard in the reference."""

    def against_script(processed, sr):
        return error_rate(script, transcribe(processed))

    def against_reference(reference, processed):
        return error_rate(transcribe(reference), transcribe(processed))

    function, needs = (against_reference, "content") if script is None else (against_script, "nothing")
    return Metric("wer", function, direction="lower", label="word error rate", needs=needs, sr=sr)
