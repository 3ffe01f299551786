from w2vcli.plots.word_map import TSNE_FROM as TSNE_FROM
from w2vcli.plots.word_map import Projection as Projection
