from w2vcli.vectors.query import NextItems as NextItems
from w2vcli.vectors.query import hits as hits
