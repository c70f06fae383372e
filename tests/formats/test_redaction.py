import base64
import copy

import pytest

from kubeproof._formats.redaction import MASK, redact, redact_text, remember_secret, secrets_in

APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@pytest.mark.parametrize(
    "value",
    [
        {
            "kind": "Secret",
            "data": {"k": "zq"},
            "stringData": {"k": "zq"},
            "metadata": {"annotations": {APPLIED: "zq"}},
        },
        {"kind": "SecretList", "items": [{"data": {"k": "zq"}}]},
        [{"object": {"metadata": {}, "type": "Opaque", "data": {"k": "zq"}}}],
        {"users": [{"user": {"token": "zq", "client-key-data": "zq"}}]},
        {"env": [{"name": "DB_PASSWORD", "value": "zq"}]},
    ],
)
def test_secrets_go_at_any_depth_and_the_original_is_kept(value):
    original = copy.deepcopy(value)
    assert "zq" not in str(redact(value))
    assert set(secrets_in(value)) == {"zq"}
    assert value == original


def test_everything_else_stays():
    value = {"kind": "ConfigMap", "data": {"k": "v"}, "automountServiceAccountToken": True, "secretName": "tls"}
    assert redact(value) == value
    assert redact({"kind": "Secret", "data": {"k": "v"}}) == {"kind": "Secret", "data": {"k": MASK}}


@pytest.mark.parametrize(
    "text",
    [
        "Authorization: Bearer zq0123456789",
        "sent eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJzqzq.zq-zq",
        "-----BEGIN EC PRIVATE KEY-----\nzq\n-----END EC PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\nzq, cut short",
        "https://admin:zq@db.example.test",
        '{"token": "zq"}',
        "--password=zq",
        "user:\r\n  token: zq\r\n",
    ],
)
def test_credentials_in_text_are_masked_once(text):
    masked = redact_text(text)
    assert "zq" not in masked
    assert redact_text(masked) == masked


@pytest.mark.parametrize(
    "text", ["Basic validation failed", "the token has expired", "automountServiceAccountToken=false"]
)
def test_ordinary_text_stays(text):
    assert redact_text(text) == text


def test_a_remembered_secret_is_masked_plain_or_encoded():
    encoded = base64.b64encode(b"correct-horse-41").decode()
    assert redact_text("correct-horse-41") == "correct-horse-41"
    remember_secret(encoded)
    remember_secret("")
    assert redact_text(f"a correct-horse-41 b {encoded}") == f"a {MASK} b {MASK}"
