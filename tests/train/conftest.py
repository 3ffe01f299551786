import pytest
import synthetic


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder with the synthetic corpus, a small part of it, and its questions."""
    folder = tmp_path_factory.mktemp("planted")
    synthetic.write(folder, lines=15_000)
    (folder / "small.txt").write_text("\n".join(synthetic.corpus_lines(1500)))
    return folder
