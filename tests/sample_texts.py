"""Small files in layouts that tests/cases lacks, as seeds for the fuzzer."""

import json

TREES = ["(3 (2 a) (4 (3 fine) (2 film)))\n(1 (2 (2 the) (2 end)) (0 -LRB-dull))\n" * 8]
PAIRS = [
    "1\tking\tn\tman\tn\tx <b> king </b> y\t<b> man </b> z\t1.5\t2\n"
    "2\tking\tn\tqueen\tn\tx <b> king </b>\ta <b> queen </b> z\t7\t8\n",
    "Rated;;\nWort 1;Wort 2;Wert\nking-n;man-n;7,5\nqueen-n;woman-n;1\nking-n;queen-n;2\n",
]
QUESTIONS = [
    "man\tking/monarch\nwoman\tqueen\nboy\tprince\n",
    ",type,word1,word2,word3,target\n" + "0,family,man,king,woman,queen\n" * 3,
    "JJ_JJR good better old older\nJJ_JJR old older good better\n",
]
_SENTENCES = [
    "d 0 0 Ada NNP (PER*\nd 0 1 King NNP *)\nd 0 2 left VB *\nd 0 3 Lima NNP (LOC)\n\n",
    "Ada|NNP|I-PER left|VB|O Lima|NNP|I-LOC\n",
    "1\ten:Ada\tPER_B\n2\ten:left\tO\n3\ten:Lima\tLOC_B\n",
    json.dumps({"tokens": ["Ada", "King", "left", "Lima"], "ner_tags": [1, 2, 0, 3]}) + "\n",
]
ENTITIES = [
    *(sentence * 6 for sentence in _SENTENCES),
    "Sentence #,Word,Tag\n" + "".join(f'Sentence: {n},Ada,B-per\n,",",O\n' for n in range(6)),
    "tokens,tags\n" + "\"['Ada', 'left']\",\"['B-PER', 'O']\"\n" * 6,
    "-DOCSTART- -X- O\n\nAda B-NP B-PER\nleft B-VP O\n\n" * 20,
]
_RECORDS = [{"id": n, "text": f"a plain text of {n} words", "tags": [{"n": 1.5}]} for n in range(4)]
WEB_EXPORT = "<table><tr><th>text<th>label" + "<tr><td>a plain<br>text here<td>pos" * 3 + "</table>"
TABLES = [
    json.dumps({"page": 1, "data": {"train": _RECORDS, "test": _RECORDS}}),
    json.dumps({"text": {"0": "a plain text here", "1": "and one more of them"}}),
    "Report;May\n\nNr;Kommentar;Preis\n"
    + '1;"it came late;\nand cold";1,5\n2;we liked it a lot;2\n' * 3,
    'ResponseId,Q1\nResponse ID,Why?\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n'
    + "R_1,we liked it a lot\n" * 3,
]
EVENTS = [
    "user,item,time\n" + "u1,A-1,2025-01-02 10:00\nu2,007,2025-01-01T09:00Z\nu1,B,2025-01-03\n" * 2,
    "session;sku;date\n" + "1;a;13/02/2025\n1;b;01/02/2025\n2;a;02/02/2025\n" * 2,
    "".join(json.dumps({"user": 1, "item": n, "timestamp": 1.7e9 - n}) + "\n" for n in range(5)),
    "".join(json.dumps({"id": n, "items": [n, "a", "b c"]}) + "\n" for n in range(5)),
    "A-1, a-1, 007\n101\n007, 101\n",
]
