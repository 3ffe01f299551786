"""Compression, archives and encodings lose nothing in silence."""

import bz2
import gzip
import lzma
import pickle
from pathlib import Path

import pytest
from table_forms import FORMS, tarred, zipped
from xopen import xopen

from w2vcli.errors import W2vError
from w2vcli.io import containers, opening
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.header import Expected

TEXT = b"some plain words\n" * 50
FRENCH = "Le café était très animé à côté de l'église, où l'été finit.\n"


def zstd(data):
    with xopen("packed.zst", "wb", threads=0) as file:
        file.write(data)
    return Path("packed.zst").read_bytes()


def read(data, **options):
    Path("data").write_bytes(data)
    return "".join(
        "".join(s.prose) for s in open_tables(["data"], ReadOptions(**options), Expected())
    )


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_later_streams_are_read_and_their_damage_is_an_error(pack):
    stream = pack(TEXT)
    assert read(stream * 3) == TEXT.decode() * 3
    for damaged in b"X" + stream[1:], stream[:-5], stream[:4] + b"\xff" * 40:
        with pytest.raises(W2vError, match="damaged or cut short"):
            read(stream + damaged)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("size", [4, 200_000])
def test_padding_is_passed_over(pack, size):
    assert read((pack(TEXT) + bytes(size)) * 2) == TEXT.decode() * 2


def test_skippable_frames_of_zstd():
    assert read((b"\x5e\x2a\x4d\x18\2\0\0\0ab" + zstd(TEXT)) * 2) == TEXT.decode() * 2


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_are_never_written_out(pack):
    assert read(pack({"../out.txt": TEXT, "/in/b.gz": gzip.compress(TEXT)})) == TEXT.decode() * 2
    assert [path.name for path in Path().iterdir()] == ["data"] and not Path("../out.txt").exists()


def test_damaged_archives_are_errors():
    tar, packed = tarred({"a": TEXT, "b": TEXT}), zipped({"a": TEXT})
    broken_header = tar[:1536] + b"?" + tar[1537:]
    flipped = packed[:40] + b"?" + packed[41:]
    for data in (
        tar[:1536],
        tar[:2300],
        broken_header,
        gzip.compress(tar)[:-3],
        packed[:-9],
        flipped,
    ):
        with pytest.raises(W2vError, match="damaged or cut short"):
            read(data)


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_any_damaged_byte_of_a_binary_table_gives_rows_or_one_error(form, capfd):
    data = FORMS[form](["id", "text"], [["1", "a b"], ["2", "c d"]])
    failures = 0
    for at in range(8, len(data), 3):
        Path("data").write_bytes(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :])
        try:
            for source in open_tables(["data"], ReadOptions(), Expected()):
                list(source.rows())
        except W2vError:
            failures += 1
    assert failures and not capfd.readouterr().err


def test_limits_on_archives(monkeypatch):
    with pytest.raises(W2vError, match="inside 3 other archives"):
        read(zipped({"a": tarred({"b": zipped({"c": zipped({"d": TEXT})})})}))
    monkeypatch.setattr(containers, "MAX_MEMBERS", 1)
    monkeypatch.setattr(opening, "FREE_EXPANSION_BYTES", 1000)
    monkeypatch.setattr(opening, "MAX_EXPANSION", 50)
    for pack in zipped, tarred:
        with pytest.raises(W2vError, match="over 1 members"):
            read(pack({"a": b"a", "b": b"b"}))
    for data in zipped({"a": TEXT * 99}), bz2.compress(TEXT * 99):
        with pytest.raises(W2vError, match="50 times its size"):
            read(data)


@pytest.mark.parametrize(("first", "later"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_late_change_of_encoding_stops_at_its_line(first, later, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE_BYTES", 1000)
    with pytest.raises(W2vError, match=r"line 91: .*`encoding`"):
        read(FRENCH.encode(first) * 90 + FRENCH.encode(later))


def test_a_pipe_is_judged_as_its_file_is(w2v, cases):
    path = cases / "tokens/late-cyrillic.txt.gz"
    plain = gzip.decompress(path.read_bytes())
    assert read(path.read_bytes()) == plain.decode("cp1251")
    assert "as Windows-1251" in w2v("cooccur", "-", "чай", "чай", stdin=plain).err


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_encodings_are_not_binary(encoding):
    assert read((FRENCH * 9).encode(encoding)) == FRENCH * 9


@pytest.mark.parametrize("options", [{}, {"encoding": "latin-1"}])
@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.4\nall ascii\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(20), "binary data"),
        (bytes(range(256)) * 9, "binary data"),
        (bytes(999), "binary data"),
        ((900).to_bytes(8, "little") + TEXT, "binary data"),
        (pickle.dumps({f"word{n}": n for n in range(50)}, protocol=2), "binary data"),
        (b"{\\rtf1 all ascii}", "RTF"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "office document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_called_what_it_is(data, kind, options):
    with pytest.raises(W2vError, match=kind) as caught:
        read(data, **options)
    assert "encoding" not in str(caught.value)
