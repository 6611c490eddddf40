"""Users' text stays text."""

import html

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipeline.config import Tsne
from pipeline.reporting import markdown
from pipeline.reporting.embedding_figures import draw_tsne
from tests.support import AWKWARD_NAMES

NAMES = [*AWKWARD_NAMES, "$\\no$", "_a_", "*a*", "[a](b)", "&lt;"]


@pytest.mark.parametrize("name", NAMES)
def test_a_class_name_renders_as_itself_in_a_table(name):
    page = markdown.table(pd.DataFrame({"class": [markdown.escape(name)], "next": ["cell"]}))
    rendered = MarkdownIt().enable("table").render(page)
    assert f"<td>{html.escape(name)}</td>\n<td>cell</td>" in rendered


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_tsne_of_a_few_points_states_its_perplexity_and_keeps_names(tmp_path, monkeypatch):
    texts, savefig = [], Figure.savefig

    def spy(figure, *args, **options):
        texts.extend(text.get_text() for text in figure.findobj(Text))
        savefig(figure, *args, **options)

    monkeypatch.setattr(Figure, "savefig", spy)
    sample = np.random.default_rng(0).normal(size=(len(NAMES), 2, 8)).astype(np.float32)
    tsne = Tsne(classes=20, samples=20, perplexity=30, seed=0)
    draw_tsne({"pn": sample, "pn_m": sample}, NAMES, tsne, tmp_path / "tsne.png", "")

    assert set(NAMES) | {"PN", "PN-M"} <= set(texts)
    assert any("perplexity 7" in text for text in texts)
    assert (tmp_path / "tsne.png").read_bytes().startswith(b"\x89PNG")
