from hypothesis import given
from hypothesis import strategies as st

from w2vcli.text.strings import Strings

# Around the lengths at which a key changes its form, with long shared starts and zero bytes.
WORDS = st.builds(
    lambda length, end: "a" * length + end,
    st.sampled_from([0, 5, 7, 8, 10, 11, 15, 254, 300]),
    st.text("\0aé\x7f", max_size=3),
)


@given(st.lists(st.tuples(WORDS, st.sampled_from(" \t\n\r\v\f")), max_size=60))
def test_strings_are_numbered_as_a_dictionary_numbers_them(pairs):
    numbers, expected = {}, []
    for word, gap in pairs:
        expected += [numbers.setdefault(word, len(numbers))] if word else []
        expected += [-1] * (gap == "\n")
    strings, text = Strings(), "".join(word + gap for word, gap in pairs)
    assert strings.add(text).tolist() == strings.add(text).tolist() == expected
    assert strings.lines_from(0) == "".join(f"{word}\n" for word in numbers)
