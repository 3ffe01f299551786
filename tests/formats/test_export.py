"""What we write, gensim and the projector can read; and the reverse."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from sample_vectors import ROYALS, random_vectors, royals_with_subwords, save, vectors_of

from w2vcli import api
from w2vcli.formats.loading import as_vectors

WORDS = ["the", "Zürich", "国王", "at\xa0home", "\x85", "3.5", "#"]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["out.txt"], {}),
        (["OUT.VEC"], {}),
        (["out.bin"], {"binary": True}),
        (["out.bin.gz"], {"binary": True}),
        (["out.txt", "--format", "glove"], {"no_header": True}),
        (["out.txt", "--format", "word2vec-binary"], {"binary": True}),
    ],
)
def test_gensim_reads_what_we_write_exactly(w2v, arguments, options):
    ours = random_vectors(WORDS)
    save(ours)
    assert w2v("export", "-o", *arguments).code == 0
    theirs = KeyedVectors.load_word2vec_format(arguments[0], **options)
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, ours.matrix)


def test_text_gives_every_float32_back():
    bits = np.r_[np.random.default_rng(0).integers(0x58000000, size=998), 0, 0x15AE43FD]
    values = bits.astype(np.uint32).view(np.float32)
    api.export(vectors_of({"up": values, "down": -values}), "out.txt")
    np.testing.assert_array_equal(as_vectors("out.txt").matrix, [values, -values])


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_we_read_what_gensim_writes_exactly(options):
    theirs = KeyedVectors(8)
    theirs.add_vectors(WORDS, random_vectors(WORDS).matrix)
    theirs.save_word2vec_format("theirs", **options)
    ours = as_vectors("theirs")
    assert ours.vocabulary.words == WORDS
    np.testing.assert_array_equal(ours.matrix, theirs.vectors)


@pytest.mark.parametrize("name", ["out.txt", "out.bin"])
def test_a_word_with_spaces_is_respelt_and_still_found(w2v, cases, name):
    source = cases / "vectors" / "blank-words.txt"
    assert "'. . .' is written as '._._.'" in w2v("export", source, "-o", name).err
    written = as_vectors(name)
    np.testing.assert_array_equal(written.matrix, as_vectors(source).matrix)
    assert written.find(". . .") == 5


def test_a_respelt_word_does_not_take_the_place_of_another(w2v):
    save(vectors_of({"a b": [1, 1], "a_b": [2, 2]}))
    assert w2v("export", "-o", "-").out == "2 2\na_b_ 1.0 1.0\na_b 2.0 2.0\n"


def test_losing_subwords_is_remarked(w2v):
    save(royals_with_subwords())
    assert "subwords" in w2v("export", "-o", "out.txt").err
    assert "subwords" not in w2v("export", "-o", "out.w2v").err
    assert as_vectors("out.w2v").compose("kings") is not None


def test_bad_outputs_are_refused_and_nothing_is_lost(w2v, cases):
    before = Path(save(vectors_of(ROYALS))).read_bytes()
    assert w2v("export", "-o", "vectors.w2v").fails_with("input")
    assert w2v("export", "-o", "out.xyz").fails_with("--format", code=2)
    assert w2v("export", "-o", "out.w2v.gz").fails_with("compressed", code=2)
    assert w2v("export", "-o", "no/out.txt").fails_with("folder")
    assert w2v("export", cases / "vectors" / "bad-nan.txt", "-o", "vectors.w2v").fails_with("NaN")
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_projector_files_stay_aligned(w2v):
    vectors = random_vectors(["a", "\x85", "b\tc", " ", "国"])
    save(vectors)
    assert w2v("export", "-o", "out.tsv").code == 0
    np.testing.assert_array_equal(np.loadtxt("out.tsv", "f4", delimiter="\t"), vectors.matrix)
    assert Path("out.metadata.tsv").read_bytes().decode() == "a\n\\x85\nb\\tc\n' '\n国\n"


def test_a_projector_folder_has_an_index_that_is_replaced_only_by_force(w2v):
    save(vectors_of(ROYALS))
    command = ("export", "--format", "projector", "-o", "logs")
    assert w2v(*command).code == 0
    index = Path("logs/projector_config.pbtxt").read_text()
    assert [f'"{file.name}"' in index for file in Path("logs").glob("*.tsv")] == [True, True]
    assert w2v(*command, "--limit", 2).fails_with("--force")
    assert w2v(*command, "--limit", 2, "--force").code == 0
    assert Path("logs/metadata.tsv").read_text() == "king\nman\n"


def test_training_for_the_projector_spares_a_file_that_it_was_not_given(w2v):
    Path("corpus.txt").write_text("a b c d e f\n" * 50)
    Path("out.metadata.tsv").write_text("my notes")
    command = ("train", "corpus.txt", "-o", "out.tsv", "--model", "lsa")
    assert w2v(*command).fails_with("out.metadata.tsv exists", "--force")
    assert w2v(*command, "out.metadata.tsv", "--force").fails_with("is an input")
    assert w2v("train-senses", *command[1:4]).fails_with("out.metadata.tsv exists")
    assert w2v("train-senses", *command[1:4], "--force").fails_with("Cannot read vectors.w2v")
    assert Path("out.metadata.tsv").read_text() == "my notes"
    assert w2v(*command, "--force").code == 0
    assert Path("out.metadata.tsv").read_text().split() == list("abcdef")


def test_info_shows_sizes_settings_and_losses(w2v):
    save(royals_with_subwords(), settings={"window": 7}, corpus={"tokens": 90}, losses=[2.5, 1.25])
    shown = dict(w2v("info").rows)
    keys = ["vocabulary", "dim", "settings.window", "corpus.tokens", "loss.2", "subwords.lengths"]
    assert [shown[key] for key in keys] == ["5", "3", "7", "90", "1.2500", "4"]
    assert w2v("info", "--json").json["loss"] == [2.5, 1.25]
    assert shown["tokenizer.keep_case"] == "false"


def test_only_a_missing_default_file_brings_the_advice_to_name_one(w2v):
    assert w2v("info").fails_with("Name your vectors with --vectors")
    assert w2v("info", "typo.w2v").fails_with("typo.w2v: no such file. Check its name.")


def test_the_library_exports_and_describes_as_the_commands_do(w2v):
    path = save(random_vectors(9))
    saved = api.export(path, "few.bin", limit=4)
    assert (saved.files, saved.format, saved.words) == ([Path("few.bin")], "word2vec-binary", 4)
    assert api.info("few.bin").to_json() == w2v("info", path, "--limit", 4, "--json").json
    with pytest.raises(api.W2vError, match="is an input"):
        api.export(path, path)


@pytest.mark.parametrize("name", ["model.ftz", "vectors.npy", "vectors.CSV"])
def test_training_does_not_save_our_format_under_the_name_of_another(w2v, name):
    Path("text.txt").write_text("one two three\n" * 9)
    run = w2v("train", "text.txt", "-o", name)
    assert run.code == 2 and "End it in" in run.err and not Path(name).exists()
