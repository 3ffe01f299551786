"""Files as other programs export them: Parquet in parts, mail, chat logs and Slack."""

import io
import json
import math
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_forms import arrow, tarred, zipped

from w2vcli.errors import W2vError
from w2vcli.io import opening
from w2vcli.io.decoding import arriving_lines
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables import messages
from w2vcli.io.tables.header import Expected

EXPORTS = Path(__file__).parent.parent / "cases/exports"


def sources(data, **options):
    if not isinstance(data, Path):
        Path("data").write_bytes(data.encode() if isinstance(data, str) else data)
    return open_tables(
        [data if isinstance(data, Path) else "data"], ReadOptions(**options), Expected()
    )


def columns_of(table):
    batches = list(table.batches)
    columns = {n: [c for b in batches for c in b.cells(at)] for at, n in enumerate(table.names)}
    return columns | {"lines": [line for batch in batches for line in batch.lines]}


def columns(data, **options):
    [found] = [columns_of(source) for source in sources(data, **options)]
    return found


def prose(data):
    return "".join("".join(source.prose) for source in sources(data))


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


PARTED = ["parquet-parts", "parquet-partitions", "parquet-metadata"]


@pytest.mark.parametrize("name", [*PARTED, "class-names.parquet", "nan.json", "nested-item.json"])
def test_an_export_is_one_table_with_its_classes(name):
    found = columns(EXPORTS / name)
    assert Counter(found["label"]) == Counter(
        pq.read_table(EXPORTS / PARTED[0])["label"].to_pylist()
    )
    assert found["lines"] == list(range(1, 401))
    assert next(sources(EXPORTS / name)).is_alone


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", PARTED)
def test_parts_in_an_archive_are_one_table_too(name, pack):
    files = sorted(path for path in (EXPORTS / name).rglob("*") if path.is_file())
    archive = pack({str(path.relative_to(EXPORTS)): path.read_bytes() for path in files})
    assert columns(archive) == columns(EXPORTS / name)


def test_parts_are_joined_only_if_their_names_and_columns_agree():
    one, other = arrow(["text"], [["a"]]), arrow(["body"], [["a"]])
    members = {f"train-0000{n}-of-00002-9f3ab{n}.parquet": one for n in range(2)}
    members |= {"test-00000-of-00001-77ac.parquet": one, "x_1.parquet": one, "x_2.parquet": other}
    sizes = [(s.path.name, len(columns_of(s)["lines"])) for s in sources(zipped(members))]
    assert sizes == [("test-*-of-*-*.parquet", 1), ("train-*-of-*-*.parquet", 2)] + 2 * [
        ("x_*.parquet", 1)
    ]


def test_partitions_may_be_nested_escaped_or_missing():
    table = pa.table({"text": ["a", "b"], "year": [2020, 2021], "kind": ["x/y z", None]})
    pq.write_to_dataset(table, "out", partition_cols=["year", "kind"])
    expected = {"text": ["a", "b"], "year": ["2020", "2021"], "kind": ["x/y z", ""]}
    assert columns(Path("out")) == expected | {"lines": [1, 2]}


def test_lists_of_classes_get_their_names_and_a_hidden_label_none():
    classes = {"names": ["O", "B-PER"], "_type": "ClassLabel"}
    features = {"tags": {"feature": classes, "_type": "Sequence"}, "label": classes}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    found = columns(parquet(pa.table({"tags": [[1, 0]], "label": [-1]}, metadata=metadata)))
    assert (found["tags"], found["label"]) == (['["B-PER", "O"]'], [""])


def test_nanoseconds_are_read_at_any_depth():
    times = pa.array([1], pa.timestamp("ns"))
    nested = {
        "list": pa.ListArray.from_arrays([0, 1], times),
        "edits": pa.ListArray.from_arrays([0, 1], pa.StructArray.from_arrays([times], ["at"])),
        "map": pa.MapArray.from_arrays([0, 1], ["key"], times),
    }
    found = columns(parquet(pa.table(nested)))
    assert all("00.000000001" in found[name][0] for name in ("list", "edits.at", "map"))


def test_a_page_without_a_body_and_an_old_tar_are_read():
    assert prose(EXPORTS / "no-body.html").split()[:4] == ["Head", "line", "плохо", "bad"]
    assert next(sources(EXPORTS / "old-tar.tar.gz")).path.name == "a.txt"


@pytest.mark.parametrize("block", [400, 1 << 20])
@pytest.mark.parametrize(("name", "start"), [("mail.mbox", b"From owl"), ("whatsapp.txt", b"3/")])
def test_mail_and_chat_give_what_people_wrote(name, start, block, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE_BYTES", block)
    texts = columns(EXPORTS / name)["text"]
    assert len(texts) == (b"\n" + (EXPORTS / name).read_bytes()).count(b"\n" + start)
    assert texts[0].startswith("the ladder beside")
    assert not {"received:", "pm", "owl:", "omitted>"} & set(" ".join(texts).lower().split())


def mail(text, **content):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Thé ou café"
    message.set_content(text, **content)
    return message


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_message_has_its_own_encoding_and_parts(line_end):
    both = mail("plain words")
    both.add_alternative("<p>the same as a page</p>", subtype="html")
    both.add_attachment("an attached text", filename="a.txt")
    found = [
        mail("чай и хлеб", charset="koi8-r", cte="8bit").as_bytes(),
        mail("café", cte="base64").as_bytes(),
        mail("<style>p {}</style><p>a page</p>", subtype="html").as_bytes(),
        both.as_bytes(),
        mail("yes\n>From here\n\nOn Monday, Ann wrote:\n> a question\n> more\n").as_bytes(),
        "From: a\nContent-Type: text/plain; charset=no-such\n\ncafé\n".encode(),
    ]
    box = b"".join(b"From - Sat Jan  5 09:10:16 2008\n%s\n" % message for message in found)
    table = columns(box.replace(b"\n", line_end))
    assert table["text"] == [
        "чай и хлеб",
        "café",
        "a page",
        "plain words",
        "yes\nFrom here",
        "café",
    ]
    assert (table["from"][0], table["subject"][0]) == ("Zoë <zoe@example.org>", "Thé ou café")


def test_a_single_message_is_not_cut_and_has_a_limit(monkeypatch):
    text = "one\nFrom Monday at 10:30 we are open"
    assert columns(mail(text).as_bytes())["text"] == [text]
    assert columns("From: a\nContent-Type: multipart/mixed\n\nno parts\n")["text"] == ["no parts"]
    monkeypatch.setattr(messages, "MAX_MESSAGE_CHARACTERS", 100)
    with pytest.raises(W2vError, match="message of over 100"):
        columns(mail(text).as_bytes())


@pytest.mark.parametrize(
    ("message", "event"),
    [
        ("3/1/22, 6:18\u202fPM - {}: {}", '3/1/22, 6:18 PM - Ann created group "Trip: May"'),
        ("01.03.22, 18:18 - {}: {}", "01.03.22, 18:18 - Ann hat die Gruppe verlassen."),
        ("1/3/22 6:18 p.\xa0m. - {}: {}", "1/3/22 6:18 p.\xa0m. - Ann: <Multimedia omitido>"),
        ("[01/03/2022, 18:18:03] {}: {}", "\u200e[01/03/2022, 18:18:03] Ann: \u200eimage omitted"),
        ("[18:18] <{}> {}", "=== ann is now known as anne"),
        ("18:18 <@{}> {}", "18:18 -!- ann [~ann@host] has quit [Quit: bye]"),
        ("2022-03-01T18:18:03  <{}> {}", "--- Day changed Tue Mar 01 2022"),
    ],
)
def test_chat_logs_in_common_styles(message, event):
    said = [("Ann", "see you: at 10:30"), ("Bo", "two\n\nlines"), ("Ann", "a <b> c")]
    found = columns("\r\n".join([event, *(message.format(*pair) for pair in said), event]))
    assert list(zip(found["author"], found["text"], strict=True))[1:-1] == said
    assert found["text"][0] == found["text"][-1] == ""


def test_a_chat_log_may_have_a_title():
    found = columns("Session Start: Monday\n" + "[18:18] <ann> hello there\n" * 3)
    assert found["text"][1:] == ["hello there"] * 3


@pytest.mark.parametrize(
    "text",
    [
        "From: a poem by Ann\n\nthe rain falls\n",
        "10:30 - we left the house\n11:00 - we saw this: a fox\n12:00 - lunch\n",
        "1:1 In the beginning: light\n1:2 And then: dark\n",
        "--- a title\nthe rain falls\n",
    ],
)
def test_prose_is_no_mail_and_no_chat(text):
    assert prose(text) == text


def test_slack_gives_its_messages_without_ids_links_and_events():
    found = columns(EXPORTS / "slack")  # channels.json is passed over
    assert found["text"][:3] == ["", "zebra lunch soon, up to you", ""]
    assert "attachments.text" not in found
    assert "attachments.text" in columns(EXPORTS / "slack", text_column="attachments.text")
    said = {"type": "message", "ts": "1.0", "text": "<!here> <#C1|tea> &amp; <https://a.org|cake>"}
    joined = said | {"subtype": "channel_join", "text": "<@U1> has joined the channel"}
    assert [t.strip() for t in columns(json.dumps([said, joined]))["text"]] == ["tea & cake", ""]


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"a\nb\rc\nd\n", ["a", "b c", "d"]),
        (b"a\rb\r\nc\r\n", ["a b", "c"]),
        (b"a\r\r\nb\r\r\n", ["a ", "b "]),
        (b"a\rb\rc\n", ["a", "b", "c"]),
        (b'"a\nb\nc\nd"\re\r', ['"a', "b", "c", 'd"', "e"]),
    ],
)
def test_a_lone_carriage_return_ends_lines_only_where_it_is_the_rule(data, lines):
    Path("data").write_bytes(data)
    assert [line for batch in arriving_lines("data", None) for line in batch] == lines


@pytest.mark.parametrize("block", range(60, 75))
def test_json_is_the_same_wherever_its_blocks_end(block, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE_BYTES", block)
    records = [{"text": "a plain text"}, {"text": "😀", "n": [-math.inf, True, 1.5e-7]}] * 9
    data = json.dumps({"data": records, "n": [12345.5e100] * 20, "more": [], "of": {}})
    assert [row for s in sources(data) for b in s.batches for row in b.rows] == records


def test_records_longer_than_the_sample_and_under_several_keys_are_rows(monkeypatch):
    talks = {key: {"turns": [{"text": "a b"}, {"text": key}]} for key in ("one", "two")}
    assert columns(json.dumps(talks))["text"] == ["a b", "one", "a b", "two"]
    monkeypatch.setattr(opening, "SAMPLE_BYTES", 50)
    assert columns(json.dumps({"books": [{"text": "word " * 20}] * 3}))["lines"] == [1, 2, 3]


def test_json_lines_name_the_line_that_holds_two_records():
    with pytest.raises(W2vError, match="line 3: not JSON"):
        columns('{"text": "a b"}\n' * 2 + '{"text": "c"}, {"text": "d"}\n')
