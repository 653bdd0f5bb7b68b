"""Fits the weights of `inspector/content/tokens.py` to a real tokenizer, and measures the estimate's error.

    python -m tests.benchmarks.token_estimates TOKENIZER.json --fit FOLDER... --held-out FOLDER...

A folder is a collection of skills. Public skills are nearly all English, so other languages come from
the system's gettext catalogs. It needs `tokenizers` 1 and `numpy`, which the product does not.
"""

import argparse
import gettext
import re
from pathlib import Path

import numpy
from tokenizers import Tokenizer

from inspector.content import tokens

LANGUAGES = ("zh_CN", "ja", "ko", "ru", "el", "de", "fr", "vi")
FITTED_CATALOGS = ("coreutils", "apt")
HELD_OUT_CATALOGS = ("glib20", "bash")
CODE = (".py", ".js", ".ts", ".sh", ".mjs")
DESCRIPTION = re.compile(r"^description: *(.{40,})$", re.MULTILINE)


def texts_in(folders):
    """The distinct texts of each kind."""
    kinds = {"Descriptions": set(), "SKILL.md": set(), "Other Markdown": set(), "Code": set(), "Data": set()}
    for path in (path for folder in folders for path in folder.rglob("*")):
        if not path.is_file() or ".git" in path.parts:
            continue
        try:
            text = path.read_bytes().decode()
        except UnicodeDecodeError:
            continue
        if len(text) < 100 or "\0" in text:
            continue
        if path.name == "SKILL.md":
            kinds["SKILL.md"].add(text)
            kinds["Descriptions"].update(DESCRIPTION.findall(text)[:1])
        elif path.suffix == ".md":
            kinds["Other Markdown"].add(text)
        elif path.suffix in CODE:
            kinds["Code"].add(text)
        else:
            kinds["Data"].add(text)
    return {kind: sorted(texts) for kind, texts in kinds.items()}


def translations_in(catalogs):
    """For each language, texts of 50 messages."""
    kinds = {}
    for language in LANGUAGES:
        messages = []
        for name in catalogs:
            catalog = gettext.translation(name, "/usr/share/locale", [language])._catalog
            messages += [message for key, message in catalog.items() if key]
        kinds[language] = ["\n".join(messages[start : start + 50]) for start in range(0, len(messages), 50)]
    return kinds


def real_counts(tokenizer, texts):
    return numpy.array([len(tokenizer.encode(text, add_special_tokens=False).ids) for text in texts])


def fit(tokenizer, skills, translations):
    """Least squares of the relative error, so that a large file counts no more than a small one."""
    english = [text for texts in skills.values() for text in texts]
    texts = english + [text for texts in translations.values() for text in texts]
    real = real_counts(tokenizer, texts)
    shares = numpy.array([tokens.pattern_counts(text.encode()) for text in texts]) / real[:, None]
    weights = numpy.linalg.lstsq(shares, numpy.ones(len(texts)))[0]
    print(f"Fitted to {len(texts):,} texts.")
    sizes = numpy.array([len(text.encode()) for text in english])
    print(f"BYTES_PER_TOKEN = {numpy.median(sizes / real[: len(english)]):.1f}")
    for pattern, weight in zip(tokens.WEIGHTS, weights, strict=True):
        print(f"    {pattern!r}: {weight:.3f},")


def errors(estimates, real):
    relative = abs(numpy.array(estimates) / real - 1)
    median, ninth = numpy.quantile(relative, (0.5, 0.9))
    return f"{median:.0%} | {ninth:.0%} | {relative.max():.0%} | {sum(estimates) / real.sum() - 1:+.0%}"


def report(tokenizer, kinds):
    """With the weights that the product has now."""
    print("| Text | Number | Median | 9 in 10 | Worst | Sum | By size: median | 9 in 10 | Worst | Sum |")
    for kind, texts in kinds.items():
        real = real_counts(tokenizer, texts)
        by_content = [tokens.estimate(text.encode()) for text in texts]
        by_size = [tokens.estimate_by_size(len(text.encode())) for text in texts]
        print(f"| {kind} | {len(texts)} | {errors(by_content, real)} | {errors(by_size, real)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=lambda path: Tokenizer.from_file(path).compile())
    parser.add_argument("--fit", type=Path, nargs="+")
    parser.add_argument("--held-out", type=Path, nargs="+")
    given = parser.parse_args()
    if given.fit:
        fit(given.tokenizer, texts_in(given.fit), translations_in(FITTED_CATALOGS))
    if given.held_out:
        report(given.tokenizer, texts_in(given.held_out) | translations_in(HELD_OUT_CATALOGS))
