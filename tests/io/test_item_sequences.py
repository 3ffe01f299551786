"""Sequences of ids, as people save them."""

import json
from pathlib import Path

import pytest

from w2vcli.errors import W2vError
from w2vcli.io.items import given_sequences, read_sequences
from w2vcli.io.options import ItemOptions

BASKETS = ["A-1 a-1 007", "101", "007 101 A-1 B.2"]


def read(text, name="data.txt", **options):
    Path(name).write_text(text, encoding="utf-8", newline="")
    lines = read_sequences([name], ItemOptions(**options))
    return [" ".join(line.split()) for line in lines if line.strip()]


def events(times, **options):
    rows = (f'u,{item},"{time}"' for item, time in zip("abc", times, strict=True))
    return read("\n".join(["user,item,time", *rows]), **options)


@pytest.mark.parametrize("name", ["data.txt", "data.csv"])
@pytest.mark.parametrize("gap", [" ", "\t", ",", ", ", ";", "|"])
def test_any_separator_gives_the_same_whole_ids(gap, name):
    assert read("\r\n".join(line.replace(" ", gap) for line in BASKETS), name) == BASKETS


@pytest.mark.parametrize("spell", [repr, json.dumps])
def test_a_list_on_each_line(spell):
    assert read("\n".join(spell(line.split()) for line in BASKETS)) == BASKETS


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_list_of_lists(indent):
    assert read(json.dumps([[1, 2, 3], [4], [2, 1]], indent=indent)) == ["1 2 3", "4", "2 1"]


def test_names_with_spaces_are_one_item_each():
    text = 'whole milk,yogurt\nwhole milk\n"nuts, salted",yogurt,,\n'
    assert read(text) == ["whole_milk yogurt", "whole_milk", "nuts,_salted yogurt"]
    with pytest.raises(W2vError, match="would both be a_b"):
        read("a b,c\na_b,c\n")


def test_a_numbered_header_is_no_basket_but_numbered_items_are():
    assert read("Item 1,Item 2,Item 3\n7,8.0,\n8,9.0,7.0\n") == ["7 8", "8 9 7"]
    assert read("i1 i2 i3\ni2 i1\n") == ["i1 i2 i3", "i2 i1"]


@pytest.mark.parametrize(
    "title", ["sep=,\n", "# Exported 2024\n", "Baskets of 2024,,\n\n", "items\n", "```csv\n"]
)
def test_a_title_is_no_basket(title):
    assert read(title + "1,2,3\n4,5\n" * 4) == ["1 2 3", "4 5"] * 4


@pytest.mark.parametrize("gap", " ,")
@pytest.mark.parametrize("title", ["Baskets sold in week 12\n", "Groceries\nwith or without tea\n"])
def test_a_title_above_baskets_of_words_is_no_basket(title, gap):
    baskets = ["milk saffron", *["tea milk jam", "jam rye", "rye tea"] * 4]
    assert read(title + "\n".join(baskets).replace(" ", gap)) == baskets


@pytest.mark.parametrize("case", [str.lower, str.title, str.upper])
@pytest.mark.parametrize("first", ["saffron", "saffron truffle milk"])
def test_a_first_basket_of_rare_items_is_no_title(first, case):
    baskets = list(map(case, [first, *["tea milk jam", "jam rye", "rye tea"] * 4]))
    assert read("\n".join(baskets)) == baskets


def test_where_rare_items_are_usual_a_first_basket_of_them_is_no_title():
    baskets = [" ".join(letter * size for size in range(1, 6)) for letter in "abcdefghijklmnop"]
    assert read("\n".join(baskets)) == baskets


@pytest.mark.parametrize("lines", [["product cart", "home cart", "cart"], ["A-1 B-2 C-3"] * 9])
@pytest.mark.parametrize("gap", " ,")
def test_items_that_look_like_columns_are_still_items(lines, gap):
    assert read("\n".join(lines).replace(" ", gap)) == lines


@pytest.mark.parametrize("gap", " ,")
@pytest.mark.parametrize("place", [0, 7])
def test_a_basket_with_two_names_of_columns_is_no_header(place, gap):
    baskets = ["tea milk jam rye", "jam rye oil tea", "rye tea milk oil"] * 4
    baskets.insert(place, "book basket tea jam")
    assert read("\n".join(baskets).replace(" ", gap)) == baskets


@pytest.mark.parametrize("gap", " ,")
@pytest.mark.parametrize("others", [[], ["tea jam", "rye oil", "jam rye"]])
def test_a_row_that_is_wider_than_the_others_or_alone_is_no_header(others, gap):
    baskets = [*others, "flight from rome to oslo", *others]
    assert read("\n".join(baskets).replace(" ", gap)) == baskets


@pytest.mark.parametrize("end", ["", ",,,,,"])
def test_events_may_leave_out_their_last_cells_or_add_empty_ones(end):
    rows = [f"u{n // 2},p{n}{end}" for n in range(4)]
    assert read("\n".join(["user,item,coupon,comment,shop", *rows])) == ["p0 p1", "p2 p3"]


def test_a_header_without_rows_is_no_basket():
    assert read("user,item,price\n") == []


def test_walks_of_one_length_are_not_a_table():
    walks = [f"{n % 7} {n % 5} {n % 3} {n % 4} {n % 6}" for n in range(40)]
    assert read("\n".join(walks).replace(" ", ","), "walks.csv") == walks


def test_events_are_grouped_and_ordered():
    text = "Sales\n\nSession ID;SKU;Step\n2;x y;10\n1;101.0;1\n2.0;z;9\n;lost;1\n1;7;2\n"
    assert read(text) == ["z x_y", "101 7"]
    assert read(text, order_column="none") == ["x_y z", "101 7"]


def test_events_may_have_spaces_between_their_columns():
    assert read("user item time\nu a 2\nu b 1\n") == ["b a"]
    with pytest.raises(W2vError, match="`item_column` takes"):
        read("".join(f"{n % 2} {n} {881250949 - n}\n" for n in range(6)))


def test_a_code_with_a_fraction_keeps_its_zero():
    assert read("user,item\nu,250.0\nu,250.1\nu,250\n") == ["250.0 250.1 250"]


def test_a_group_goes_on_in_the_next_file():
    Path("1.csv").write_text("user,item,time\nu,b,2\n")
    Path("2.jsonl").write_text('{"user":"u","item":5,"time":1}\n{"user":"u","item":6,"time":3}\n')
    assert list(read_sequences(["1.csv", "2.jsonl"], ItemOptions())) == ["5 b 6"]


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "-1.5"],
        ["1700000000000000003", "1700000000000000002", "1700000000000000001"],
        ["2024-02-01", "2024-01-31 23:00", "2024-01-31T23:30+02:00"],
        ["1/2/2011 8:26", "12/13/2010 10:00", "12/13/2010 9:00"],
        ["01/02/2024", "13/01/2024", "02/01/2024"],
        ["01.02.2024", "03.01.2024", "02.01.2024"],
        ["1/2/24 1:00 PM", "1/2/24 11:00 AM", "1/2/24 12:30 AM"],
        ["Feb 1, 2024", "31 January 2024", "5-Dec-23"],
        ["10:00", "9:30", "9:05"],
        ["2024-11-03 1:10 PST", "2024-11-03 1:50 PDT", "2024-01-02 9:00 PST"],
        ["2024-07-01 10:00 UTC", "2 Jan 2024 10:00 GMT", "2 Jan 2024 11:00 +0200"],
    ],
)
@pytest.mark.filterwarnings("error")
def test_times_order_by_value(times):
    assert events(times) == ["c b a"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/03/2024"], "two ways"),
        (["2", "1,234", "3"], "line 3: '1,234' is no number"),
        (["9:00 EST", "8:00 PST", "10:00 EST"], "line 3: '8:00 PST' is in a second time zone"),
        (["9:00 EST", "8:00 UTC", "10:00 EST"], "second time zone"),
        (["1", "", "3"], "line 3: '' is no number"),
        (["2024-01-01", "2024-01-02", "soon"], "line 4: 'soon'"),
    ],
)
def test_doubtful_times_are_refused(times, message):
    with pytest.raises(W2vError, match=message):
        events(times)


def test_doubtful_columns_are_a_question():
    text = "InvoiceNo,StockCode,CustomerID\n1,a,7\n2,b,7\n1,c,7\n"
    with pytest.raises(W2vError, match="InvoiceNo, CustomerID; choose with `group_column`"):
        read(text)
    assert read(text, group_column="invoiceno") == ["a c", "b"]
    assert read(text, group_column="CustomerID") == ["a b c"]
    with pytest.raises(W2vError, match="another job"):
        read(text, item_column="2", group_column="2")


@pytest.mark.parametrize("header", ["", "Kunde\tWare\tZeit\n"])
def test_events_under_no_known_names_are_not_taken_for_baskets(header):
    text = header + "".join(f"{n % 2}\t{n}\t{881250949 - n}\n" for n in range(6))
    with pytest.raises(W2vError, match="`item_column` takes"):
        read(text)
    assert read(text, item_column="2", group_column="1", order_column="3") == ["4 2 0", "5 3 1"]
    assert len(read(text, format="text")) == 6 + bool(header)


def test_a_cell_may_hold_a_whole_sequence():
    assert read('order_id,items\n1,"a,b c"\n2,"d,a"\n') == ["a b_c", "d a"]
    assert read('{"id":1,"tracks":[3,1]}\n{"id":2,"tracks":["x y",3]}\n') == ["3 1", "x_y 3"]
    assert read('{"who":1,"seen":[3,1]}\n{"who":2,"seen":[2]}\n') == ["3 1", "2"]
    with pytest.raises(W2vError, match="`group_column` takes"):
        read("Bon,Ware\n1,whole milk\n1,rye bread\n", item_column="Ware")


def test_lists_in_memory():
    lists = [[101, "A b", None], (7.0, float("nan")), "x Y"]
    assert list(given_sequences(lists, ItemOptions(), "texts")) == ["101 A_b", "7", "x Y"]
    with pytest.raises(W2vError, match="Item 0 of `texts` is not a list"):
        list(given_sequences([101, 7], ItemOptions(), "texts"))


def test_a_very_long_number_is_one_id():
    assert read(f"{'1' * 300_000}x, 7\n007, 101") == [f"{'1' * 300_000}x 7", "007 101"]


def test_half_a_character_in_an_id_is_replaced():
    assert read('{"items": ["a", "b\\ud800"]}\n' * 2) == ["a b?"] * 2


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("plays.tsv", 60),
        ("weighted.edgelist", 60),
        ("networkx.edgelist", 60),
        ("edges.csv", 60),
        ("date-and-time.csv", 10),
    ],
)
def test_a_weight_a_time_or_a_type_of_edge_is_no_item(cases, name, count):
    lines = read_sequences([cases / "events" / name], ItemOptions())
    assert len({item for line in lines for item in line.split()}) == count


@pytest.mark.parametrize("name", ["events-spaces.txt", "ratings-colons.dat", "weighted.edgelist"])
def test_without_names_the_advice_gives_the_items(cases, name):
    text = (cases / "events" / name).read_text()
    with pytest.raises(W2vError, match=r"group_column='1'` `item_column='2'.*item_column='1,2'"):
        read(text)
    advice = {"item_column": "1,2"} if "edge" in name else {"group_column": "1", "item_column": "2"}
    assert len(set(" ".join(read(text, **advice)).split())) == 60


@pytest.mark.parametrize("weight", ["{}", "0.{}5"])
def test_a_shuffled_edge_list_is_not_taken_for_walks(weight):
    rows = (f"{n * 7 % 31} {n * 11 % 29} {weight.format(n % 3)}" for n in range(90))
    with pytest.raises(W2vError, match="looks like a table"):
        read("\n".join(rows))


def test_a_date_and_a_time_order_events_together():
    rows = "Date,Time,user,item\n2024-01-02,9:00,u,c\n2024-01-01,10:00,u,b\n2024-01-01,9:30,u,a\n"
    assert read(rows) == ["a b c"]


def test_an_event_with_too_many_cells_is_an_error():
    with pytest.raises(W2vError, match="line 3: 4 cells"):
        read("user,item,note\nu,a,x\nu,nuts, salted,x\n")


def test_quotes_keep_a_name_whole_between_spaces():
    assert read('"whole milk" rye\nrye "whole milk" jam\n') == [
        "whole_milk rye",
        "rye whole_milk jam",
    ]


@pytest.mark.parametrize(
    "row", ["u{u}\t{id}\tband {n}\t{n}7", "u{u}\t2009-05-04T23:{n}\t{id}\ta\tb"]
)
def test_a_few_blank_cells_do_not_hide_a_table_of_events(row):
    rows = (row.format(u=n // 9, id=f"x{n}" * (n != 14), n=n) for n in range(10, 50))
    with pytest.raises(W2vError, match="looks like a table"):
        read("\n".join(rows))


def test_the_comments_of_a_graph_show_that_its_rows_are_edges():
    edges = [f"{n // 4} {n}" for n in range(12)]
    text = "# Nodes: 12, edges: 12\n# FromNodeId ToNodeId\n" + "\n".join(edges)
    assert read(text.replace(" ", "\t")) == edges


@pytest.mark.parametrize("form", ["{}\n{}\n", "[{}, {}]"])
def test_json_lists_of_names(form):
    text = form.format('["whole milk", "rye"]', '["rye", "jam", "whole milk"]')
    assert read(text) == ["whole_milk rye", "rye jam whole_milk"]


def test_baskets_are_whole_beyond_the_first_block():
    baskets = [" ".join(f"i{n * k % 997}" for k in range(1, 2 + n % 9)) for n in range(12_000)]
    assert read("\r\n".join(baskets)) == baskets
