import base64
import copy

import pytest

from kubeproof._formats.redaction import (
    MASK,
    expire_secrets,
    redact,
    redact_text,
    remember_credential_variables,
    remember_secret,
    remember_secrets,
    secrets_in,
    secrets_owned_by,
)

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
        "authorization: bearer zq0123456789",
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


def store(value):
    data = value if isinstance(value, bytes) else value.encode()
    remember_secrets({"kind": "Secret", "data": {"k": base64.b64encode(data).decode()}})


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("first line\r\nsecond line", "+ second line", f"+ {MASK}"),
        ('it\'s "one"\nand two', repr('it\'s "one"\nand two'), f"'{MASK}'"),
        ("user: a\npassword-of-a: hunter-two", "got hunter-two", f"got {MASK}"),
        ('{"auth": "a1b2c3d4e5"}', "sent a1b2c3d4e5", f"sent {MASK}"),
        (b"\xff\x00binary", repr(b"\xff\x00binary"), f"b'{MASK}'"),
        ("p@ss/w0rd", "?p=p%40ss%2Fw0rd", f"?p={MASK}"),
        ("a-rather-long-value", "'a-rath...-value'", f"'{MASK}...{MASK}'"),
        ("postgres", "'postgres', user:postgres@tcp", f"'{MASK}', user:{MASK}@tcp"),
        ("postgres", r"'a\npostgres'", rf"'a\n{MASK}'"),
    ],
    ids=["line", "repr", "value", "token", "bytes", "URL", "shortened", "word", "word after an escape"],
)
def test_a_secrets_data_is_masked_in_each_form(secret, text, masked):
    store(secret)
    assert redact_text(text) == masked


@pytest.mark.parametrize("text", ["postgres:16", "postgres-0", "library/postgres", "postgresql", "waiting..."])
def test_an_ordinary_word_is_not_masked_inside_a_longer_name(text):
    store("postgres")
    assert redact_text(text) == text


def test_an_expired_secret_is_masked_only_in_logs_of_the_whole_run():
    with secrets_owned_by("a test"):
        store("short-lived")
    assert redact_text("short-lived") == MASK
    expire_secrets("a test")
    assert redact_text("short-lived") == "short-lived"
    assert redact_text("short-lived", expired_too=True) == MASK


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("GITHUB_TOKEN", "value-of-a-token", True),
        ("WEBHOOK_SECRET", "Value-of-a-secret", True),
        ("WEBHOOK_SECRET", "name-of-a-secret", False),
        ("TLS_PRIVATE_KEY", "/etc/tls/tls.key", False),
        ("LOG_LEVEL", "Verbose-2", False),
    ],
)
def test_a_variable_is_masked_if_it_holds_a_credential(name, value, is_masked):
    remember_credential_variables({name: value})
    assert redact_text(value) == (MASK if is_masked else value)
