"""What the pictures show, read back from the figure or from its SVG."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from sample_vectors import ROYALS, random_vectors, save, vectors_of

from w2vcli import api
from w2vcli.arrays import unit_rows
from w2vcli.plots.charts import families_for
from w2vcli.plots.word_map import project, project_along

ARROW_COLOUR = "fill: #888888"


@pytest.fixture(autouse=True)
def royals():
    save(vectors_of(ROYALS), losses=[3, 2, 1.5])


@pytest.fixture
def plot(w2v):
    def texts(*arguments):
        run = w2v("plot", *arguments, "-o", "out.svg")
        assert run.code == 0, run.err
        return [text.text for text in ElementTree.parse("out.svg").findall(".//{*}text")]

    return texts


def test_words_neighbours_and_the_commonest(plot):
    assert plot()[2:] == list(ROYALS)
    assert plot("-n", 2)[2:] == plot("--limit", 2)[2:] == ["king", "man"]
    assert plot("King", "-n", 1)[2:] == ["king", "man"]
    assert plot("apple", "apple", "-n", 0)[2:] == ["apple"]
    assert sorted(plot("king")[2:]) == sorted(ROYALS)


def test_analogy_and_pairs_are_arrows(plot):
    assert plot("--analogy", "king", "man", "woman")[0] == "king − man + woman ≈ queen"
    assert Path("out.svg").read_text().count(ARROW_COLOUR) == 2
    assert plot("--arrows", "man", "king", "woman", "queen", "man", "woman")[2:] == [
        "man",
        "king",
        "woman",
        "queen",
    ]
    assert Path("out.svg").read_text().count(ARROW_COLOUR) == 3


def test_loss_curves(plot, w2v, cases):
    save(vectors_of(ROYALS), "_other.w2v", losses=[4])
    assert {"Epoch", "vectors.w2v"} <= set(plot("--loss"))
    assert {"vectors.w2v", "_other.w2v"} <= set(plot("--loss", "vectors.w2v", "_other.w2v"))
    foreign = cases / "vectors" / "clean.txt"
    assert w2v("plot", "--loss", foreign, "-o", "a.png").fails_with("records no loss")


def test_method_and_seed(plot):
    save(random_vectors(12))
    assert plot()[1].startswith("PCA")
    pictures = []
    for seed in [1, 1, 2]:
        assert plot("--method", "tsne", "--seed", seed)[1].startswith("t-SNE")
        pictures.append(Path("out.svg").read_bytes())
    assert pictures[0] == pictures[1] != pictures[2]


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_planted_groups_stay_together(method):
    groups = np.arange(30) % 3
    noisy = np.eye(10)[groups] + np.random.default_rng(0).normal(0, 0.05, (30, 10))
    points, _ = project(unit_rows(noisy.astype(np.float32)), method, seed=1)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    same = groups[:, None] == groups
    assert distances[same].max() < distances[~same].min()


def test_a_small_shared_offset_shows_among_large_differences():
    tails = np.random.default_rng(0).normal(size=(6, 10))
    vectors = np.concatenate([tails, tails + 0.1 * np.eye(10)[0]]).astype(np.float32)
    points, _ = project_along(vectors, [(at, at + 6) for at in range(6)])
    np.testing.assert_allclose(points[6:] - points[:6], [[0.1, 0]] * 6, atol=1e-5)


def test_labels_neither_overlap_nor_leave_the_page_when_points_coincide(w2v, monkeypatch):
    boxes = []

    def measure(figure, *_, **__):
        boxes.extend([figure.bbox, *(text.get_window_extent() for text in figure.axes[0].texts)])

    monkeypatch.setattr(Figure, "savefig", measure)
    save(vectors_of({"w" * (at % 9) + str(at): [1, at % 3, 0] for at in range(60)}))
    assert w2v("plot", "--method", "pca", "-o", "out.png").code == 0
    page, *labels = boxes
    assert len(labels) == 62
    assert all(box.count_overlaps(labels) == 1 for box in labels)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in labels)


def test_words_stay_text(plot, w2v):
    words = ["$$", "$\\frac$", "[/s]", ":smile:", "<script>&", "a\x1b", "x" * 99]
    save(random_vectors(words))
    assert plot()[2:] == [*words[:5], "a\\x1b", "x" * 39 + "…"]
    assert w2v("plot", "-o", "out.PNG").code == 0
    assert Path("out.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_pdf_has_the_same_bytes_each_time(w2v):
    assert w2v("plot", "-o", "a.pdf").code == w2v("plot", "-o", "b.PDF").code == 0
    saved = Path("a.pdf").read_bytes()
    assert saved.startswith(b"%PDF") and saved == Path("b.PDF").read_bytes()
    assert b"CreationDate" not in saved


def test_without_a_chinese_font_the_message_says_what_to_install(plot, w2v, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    save(random_vectors(["国王", "king"]))
    assert w2v("plot", "-o", "out.png").fails_with("国", "fonts-noto-cjk", ".svg")
    assert w2v("plot", "-o", "out.pdf").fails_with("国")
    assert not Path("out.png").exists()
    assert "国王" in plot()


def test_a_font_installed_later_is_found(monkeypatch, tmp_path):
    builder, glyphs = FontBuilder(1000), [".notdef", "king"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap({ord("王"): "king"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": "Trial Han", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save("han.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "han.ttf")])
    assert "Trial Han" in families_for(["王"], viewer_has_fonts=False)
    assert "Trial Han" not in families_for(["king"], viewer_has_fonts=False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "out.jpg"], ".svg or .pdf"),
        (["--analogy", "king"], "three words"),
        (["--arrows", "king"], "in pairs"),
        (["--arrows", "--loss"], "only one"),
        (["--arrows", "king", "man", "--method", "tsne"], "directions"),
        (["-n", 2, "--method", "tsne"], "4 words"),
        (["king"] * 1001, "1,000 words"),
    ],
)
def test_senseless_requests_are_usage_errors(w2v, arguments, cause):
    assert w2v("plot", "-o", "out.png", *arguments).fails_with(cause, code=2)


def test_any_seed_fixes_a_tsne_layout():
    units = np.eye(6, dtype=np.float32)
    first, again = (project(units, "tsne", 2**40)[0] for _ in range(2))
    np.testing.assert_array_equal(first, again)


def test_a_notebook_gets_a_picture_without_a_file():
    model = api.load("vectors.w2v")
    picture = api.plot(model.vectors, "king", n=1)
    assert repr(picture) == "Plot('Neighbours of king', 2 labels)"
    assert picture._repr_png_().startswith(b"\x89PNG")
    curves = api.plot(model, "vectors.w2v", loss=True)
    assert curves.to_json()["labels"] == ["model 1", "vectors.w2v"]
    assert list(curves.figure.axes[0].lines[0].get_ydata()) == [3, 2, 1.5]
    assert [path.name for path in Path().iterdir()] == ["vectors.w2v"]
    with pytest.raises(api.UsageError, match="`method` must be"):
        api.plot(model, method="umap")
