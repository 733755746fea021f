import pytest

from pytest_kudio import Corpus, CorpusError


@pytest.fixture
def notes_of(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.wav").touch()

    def read(text):
        (tmp_path / "set.csv").write_bytes(text.encode())
        return [clip.columns["note"] for clip in Corpus.from_manifest(tmp_path / "set.csv")]

    return read


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('reference,note\na.wav,"loud\nb.wav,x\nc.wav,y\n', 2),
        ('reference,note\r\na.wav,x\r\nb.wav,y\r\nc.wav,"loud', 4),
        ('reference,note\na.wav,"loud\nb.wav,x\nc.wav,"soft"\n', 2),
        ('reference,note\na.wav,"loud\n"b.wav",x\nc.wav,y\n', 2),
        ('reference,note\na.wav,x\n\n"b.wav,y\nc.wav,z\n', 4),
        ('reference,note\na.wav,x\n# b.wav,"loud\nc.wav,z\n', 3),
        ('reference,"note\na.wav,x\n', 1),
        ('"reference,note\na.wav,x\n', 1),
    ],
)
def test_an_unclosed_quote_is_an_error_with_its_line(notes_of, text, line, separator):
    with pytest.raises(CorpusError, match=f"line {line} opens a quote"):
        notes_of(text.replace(",", separator))


def test_an_unclosed_quote_in_a_long_manifest(notes_of):
    with pytest.raises(CorpusError, match="line 2 opens a quote"):
        notes_of('reference,note\na.wav,"loud\n' + "b.wav,x\n" * 20000)


def test_quotes_that_are_in_order(notes_of):
    text = 'reference,note\na.wav,"two\nlines, one cell"\nb.wav,12" single\nc.wav,"a ""take""" '
    assert notes_of(text) == ["two\nlines, one cell", '12" single', 'a "take"']
