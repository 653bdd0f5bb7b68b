"""JSON is read and written by msgspec or by the standard library, and which one did it must never show."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from inspector.content import strict_json
from inspector.sources.wire import messages

TEXT = st.text(st.characters(exclude_categories=()), max_size=8)  # with lone surrogates
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
TOKENS = [*'{}[],:" \n\f\\-+.eE019', "true", "null", "NaN", "Infinity", '"a"', "\\u00e9", "\\ud800", "1e999"]


def outcome(parse, text):
    try:
        return ascii(parse(text))  # unlike `==`, this tells 1 from 1.0, and compares the order of keys
    except ValueError as error:
        return str(error)


@given(VALUES, st.booleans())
@example([2**63, 2**64, -(2**63) - 1, 19999999999999999999, 10**40, -0.0, 5e-324], True)
def test_values_are_those_of_the_standard_parser(value, is_ascii):
    text = json.dumps(value, ensure_ascii=is_ascii)
    assert ascii(strict_json.load(text)) == ascii(json.loads(text))


@given(VALUES)
def test_a_message_is_one_line_of_ascii(value):
    raw = messages.encode({"params": value})
    assert raw.isascii() and b"\n" not in raw
    assert ascii(json.loads(raw)["params"]) == ascii(json.loads(json.dumps(value)))


@given(st.lists(st.sampled_from(TOKENS), max_size=8).map("".join))
@example('{"a":1,"b":2,"a":3}')
def test_damaged_text_gets_the_same_answer_from_both_parsers(text):
    assert outcome(strict_json.load, text) == outcome(strict_json._DECODER.decode, text)


@pytest.mark.parametrize("text", ["NaN", "[-Infinity]", '{"a":1e999}', "1" * 400 + ".0"])
def test_a_number_that_cannot_be_written_again_is_refused(text):
    with pytest.raises(ValueError, match="not a JSON number"):
        strict_json.load(text)


@pytest.mark.parametrize("inmost", ["1", '"\\ud800"', '"[[[["'])
@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_the_depth_limit_is_exact(start, end, inmost):
    def nested(depth):
        return start * depth + inmost + end * depth

    assert strict_json.load(nested(128)) == json.loads(nested(128))
    for depth in (129, 100_000):
        with pytest.raises(strict_json.JsonTooDeep):
            strict_json.load(nested(depth))
