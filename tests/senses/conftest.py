import pytest
from planted_senses import lines


@pytest.fixture(scope="session")
def planted(tmp_path_factory, w2v):
    """A folder with corpus.txt, base.w2v and senses.w2v."""
    folder = tmp_path_factory.mktemp("senses")
    corpus, base = folder / "corpus.txt", folder / "base.w2v"
    corpus.write_text("\n".join(lines()))
    options = ["--model", "cbow", "--combine", "blend", "--dim", 20, "--epochs", 10, "--threads", 1]
    assert w2v("train", corpus, "-o", base, *options).code == 0
    run = w2v(
        "train-senses", corpus, "--vectors", base, "-o", folder / "senses.w2v", "--threads", 1
    )
    assert run.code == 0, run.err
    return folder


@pytest.fixture
def ask(planted, w2v):
    """Run a command on the planted senses."""
    return lambda *words, **more: w2v(*words, "--vectors", planted / "senses.w2v", **more)
