"""Tiny tokenizers of each kind, and a tiny teacher that knows which words share a topic."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TOPICS = [
    ["cat", "dog", "horse", "sheep", "goat", "mouse"],
    ["bread", "soup", "cheese", "apple", "rice", "cafe"],
    ["rain", "snow", "wind", "storm", "cloud", "frost"],
]
WORDS = [word for topic in TOPICS for word in topic]
KINDS = ["wordpiece", "bpe", "unigram"]
SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
DIM = 12


def tokenizer_of(kind):
    letters = list("abcdefghijklmnopqrstuvwxyz")
    if kind == "wordpiece":
        pieces = SPECIAL + letters + [f"##{letter}" for letter in letters] + WORDS
        tokenizer = Tokenizer(models.WordPiece({piece: at for at, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind.endswith("unigram"):
        pieces = [*SPECIAL, "▁", *letters, "cat", *(f"▁{word}" for word in WORDS)]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        if kind == "spaced unigram":  # as XLM-R's
            steps = [pre_tokenizers.WhitespaceSplit(), tokenizer.pre_tokenizer]
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet)
        tokenizer.train_from_iterator(WORDS, trainer)
    tokenizer.add_special_tokens(["[CLS]"])
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


def write_teacher(folder="teacher", kind="wordpiece", **settings):
    """A piece's state is tanh(its row + the text's mean row). Returns that function of a text."""
    tokenizer, random = tokenizer_of(kind), np.random.default_rng(0)
    table = random.normal(0, 0.1, (tokenizer.get_vocab_size(), DIM)).astype(np.float32)
    for topic in TOPICS:
        pieces = tokenizer.encode(" ".join(topic), add_special_tokens=False).ids
        table[pieces] += random.normal(0, 0.3, DIM).astype(np.float32)
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["rows"]),
        helper.make_node("ReduceMean", ["rows"], ["mean"], axes=[1]),
        helper.make_node("Add", ["rows", "mean"], ["sum"]),
        helper.make_node("Tanh", ["sum"], ["last_hidden_state"]),
    ]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "pieces"])
        for name in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        nodes, "tiny", inputs, [output], [numpy_helper.from_array(table, "table")]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    for part in "onnx", "1_Pooling":
        Path(folder, part).mkdir(parents=True, exist_ok=True)
    onnx.save(model, Path(folder, "onnx/model.onnx"))
    tokenizer.save(str(Path(folder, "tokenizer.json")))
    files = {"pooling": "1_Pooling/config.json", "bert": "sentence_bert_config.json"}
    for name, content in settings.items():
        Path(folder, files[name]).write_text(json.dumps(content))

    def states(text):
        rows = table[tokenizer.encode(text).ids].astype(float)
        return np.tanh(rows + rows.mean(axis=0))

    return states


def random_texts(count, words=WORDS, seed=0):
    """Words in no order, so the corpus itself teaches nothing."""
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, random.integers(2, 7))) for _ in range(count)]
