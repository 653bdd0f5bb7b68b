from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.config.servers.masked import shown_for_editing, unmasked
from inspector.config.servers.variables import map_texts, texts_of
from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth, ServerTarget


def remote(secret="tok-9f8e7d6c5b4a"):
    return ServerTarget(
        "a",
        url=f"https://example.com/mcp?key={secret}1&token={secret}2",
        headers={"Authorization": f"Bearer {secret}3", "X-Key": "${KEY}"},
        proxy=f"http://me:{secret}4@proxy.example:8080",
        oauth=OAuth("app", f"{secret}5", "https://issuer.example"),
    )


def local(secret="tok-9f8e7d6c5b4a"):
    return ServerTarget(
        "a",
        command=("bridge", "https://example.com/mcp", "--token", f"{secret}1", "--", f"{secret}2"),
        env={"API_KEY": f"{secret}2", "PEM_KEY": f"-----BEGIN\n{secret}3\n-----END\n", "MODE": "dev"},
    )


def edited(target, old, new):
    return map_texts(target, lambda text: text.replace(old, new))


@given(st.sampled_from([remote, local]), st.from_regex(r"[0-9][A-Za-z0-9_-]{11,40}", fullmatch=True))
def test_no_secret_is_shown_and_an_untouched_form_loses_none(make, secret):
    shown = shown_for_editing(make(secret))
    assert secret not in " ".join(texts_of(shown))
    assert unmasked(shown, make(secret)) == make(secret)


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        (remote(), "/mcp?", "/v2/mcp?debug=1&"),
        (remote(), "example.com/", "EXAMPLE.com:443/"),
        (local(), "bridge", "./bridge"),
        (local(), "/mcp", "/sse"),
    ],
)
def test_secrets_stay_through_an_edit_beside_them(target, old, new):
    assert unmasked(edited(shown_for_editing(target), old, new), target) == edited(target, old, new)


def test_each_mask_follows_its_label():
    moved = replace(shown_for_editing(remote()), url="https://example.com/mcp?token=***")
    assert unmasked(moved, remote()).url == "https://example.com/mcp?token=tok-9f8e7d6c5b4a2"


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        (remote(), "example.com", "example.org"),
        (remote(), "example.com", "example.com:8443"),
        (remote(), "https://example.com", "http://example.com"),
        (remote(), "https://example.com", "${BASE}"),
        (remote(), "proxy.example", "other.example"),
        (local(), "example.com", "example.org"),
    ],
)
def test_no_secret_follows_to_another_origin(target, old, new):
    with pytest.raises(InputError, match="not sent to a new one"):
        unmasked(edited(shown_for_editing(target), old, new), target)


def test_the_client_secret_does_not_follow_to_another_issuer():
    shown = shown_for_editing(remote())
    with pytest.raises(InputError, match="issuer has changed"):
        unmasked(replace(shown, oauth=replace(shown.oauth, issuer="https://other.example")), remote())


@pytest.mark.parametrize(("old", "new"), [("key=", "other="), ("key=***", "key=***x")])
def test_a_mask_with_no_secret_behind_it_is_never_sent(old, new):
    with pytest.raises(InputError, match="Enter the secret"):
        unmasked(edited(shown_for_editing(remote()), old, new), remote())


def test_a_variable_with_a_long_default_is_no_secret():
    target = ServerTarget("a", command=("server",), env={"LOG": "${LOG:-information}"})
    assert shown_for_editing(target) == target
