"""Strategies that spoil a valid sample a little, so that what they give gets past a parser's first check."""

import copy
import json
import re
from dataclasses import dataclass

from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st


@dataclass(frozen=True)
class Verbatim:
    """A value that no encoder would write."""

    text: str


ODD_PIECES = [
    *"\0\n\r\t \"'`\\/.:=#%$~*?@,-{}[]<>|&",
    *"\x1b\x7f\x85\xa0\u2028\ufeff\u0130\xdf\xb2\u0663\U0001f680\ud800\udcff",
    *("..", "\r\n", "${", "${A}", "%00", "%ff", "://", "a" * 300, "9" * 30),
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.0, 0.5, 2**31, -(2**63), 10**400, 1e308, "", " ", "\0", "\ud800", "\udcff"),
    *([], {}, [None], [[]], [""], [1], [{}], {"": ""}, {"a": None}, {"a": {"b": []}}),
    *map(Verbatim, ("1e999", "NaN", "nan", "inf", "9" * 5000, "0x" + "f" * 5000, "2026-01-01")),
    *(Verbatim("[" * depth + "]" * depth) for depth in (60, 190, 900, 5000)),
]
# Windows would look for such a path on the network.
_NETWORK_PATH = re.compile(r"""[\s"']*[/\\]{2}""")


def written(value, colon=": "):
    """As JSON, which is YAML too. With ` = ` for the colon, as a value of TOML."""
    if isinstance(value, Verbatim):
        return value.text
    if isinstance(value, list):
        return "[" + ", ".join(written(item, colon) for item in value) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(_pairs(value, colon)) + "}"
    return json.dumps(value)


def as_toml(value):
    if not isinstance(value, dict):
        return written(value, " = ")
    return "".join(f"{pair}\n" for pair in _pairs(value, " = "))


def _pairs(values, colon):
    return [json.dumps(key) + colon + written(value, colon) for key, value in values.items()]


def utf8(text):
    """A lone surrogate becomes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass")


def joined(pieces, most=20):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def in_chunks(content, chance):
    cuts = sorted(chance.choices(range(len(content) + 1), k=chance.choice([1, 3, 30, len(content)])))
    chunks = (content[start:end] for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True))
    return [chunk for chunk in chunks if chunk]


# Hypothesis favours the first of any choices, and here the last place of a sample matters as much.
chances = st.randoms(use_true_random=True)


def spoil_text(text, chance, pieces=()):
    """With a piece put in, a stretch taken out or repeated, or the end cut off."""
    start = chance.choice([0, len(text), *chance.choices(range(len(text) + 1), k=4)])
    end = start + chance.choice([1, 1, 2, 8])
    piece = chance.choice(chance.choice([ODD_PIECES, pieces or ODD_PIECES]))
    spoilt = chance.choice(
        [
            *[text[:start] + piece + text[start:]] * 4,
            text[:start] + piece + text[end:],
            text[:start] + text[end:],
            text[:end] + text[start:],
            text[:start],
        ]
    )
    if _NETWORK_PATH.match(spoilt):
        return text
    return spoilt


def spoil_bytes(content, chance):
    """With one byte changed, or the end cut off."""
    at = chance.randrange(len(content))
    return content[:at] + chance.choice([b"", *[chance.randbytes(1) + content[at + 1 :]] * 4])


def spoil(value, chance, pieces=()):
    """A copy in which one place is missing, renamed, repeated, of another type or otherwise odd."""
    top = [copy.deepcopy(value)]
    places = list(_places(top))
    holder, key = chance.choice(places)
    old = holder[key]
    way = chance.choice(["odd", "odd", "borrowed", "missing", "moved", "text", "text", "text"])
    if way == "text" and isinstance(old, str):
        holder[key] = spoil_text(old, chance, pieces)
    elif way == "text" and type(old) is int:
        holder[key] = chance.choice([old + 1, old - 1, -old, str(old), old * 10**30])
    elif way == "borrowed":
        other, other_key = chance.choice(places)
        holder[key] = copy.deepcopy(other[other_key])
    elif way == "missing" and holder is not top:
        del holder[key]
    elif way == "moved" and isinstance(holder, dict):
        holder[spoil_text(key, chance, pieces)] = holder.pop(key)
    elif way == "moved":
        holder.insert(chance.randrange(len(holder) + 1), copy.deepcopy(old))
    else:
        holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    return top[0]


def _places(holder):
    keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    for key in keys:
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def spoil_document(value, chance, write=written, pieces=()):
    """Its text, after a few changes to its values and now and then one to its syntax."""
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        value = spoil(value, chance, pieces)
    text = write(value)
    if chance.random() < 0.1:
        text = spoil_text(text, chance)
    if currently_in_test_context():  # not on a server's thread
        note(ascii(text))  # a failure would otherwise show only the seed
    return text


def damaged(sample, write=written, pieces=()):
    return chances.map(lambda chance: spoil_document(sample, chance, write, pieces))


@st.composite
def damaged_text(draw, samples, pieces=(), most=3):
    chance = draw(chances)
    text = chance.choice(samples)
    for _ in range(chance.randint(1, most)):
        text = spoil_text(text, chance, pieces)
    return text
