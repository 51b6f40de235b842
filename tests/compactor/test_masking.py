import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_common.masking import MASK, mask

FILLER = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SECRETS = [
    ("use {} for the tests", "sk-" + FILLER),
    ("use {} for the tests", "sk-ant-api03-" + FILLER),
    ("use {}.", "sk_live_" + FILLER),
    ("({})", "ghp_" + FILLER),
    ("{}", "xoxb-1234-5678-" + FILLER),
    ("id {} please", "AKIA" + "A1B2C3D4E5F6G7H8"),
    ("{}", "AIza" + FILLER),
    ("jwt {} expired", f"eyJ{FILLER}.eyJ{FILLER}.{FILLER}"),
    ("a\n{}\nb", f"-----BEGIN RSA PRIVATE KEY-----\n{FILLER}\n-----END RSA PRIVATE KEY-----"),
    ("postgres://ana:{}@db.example/app", "p@ss-word"),
    ("My card is {}.", "4111 1111 1111 1111"),
    ("SSN {}", "078-05-1120"),
    ("My password is {}.", "hunter2"),
    ("my password is {}", "swordfish"),
    ("The password for the staging box is {}, keep it", "Tr0ub4dor&3"),
    ("I changed my password to {} today", "hunter3"),
    ('{{"password": "{}"}}', "correct horse"),
    ("DB_PASSWORD={} make run", "letmein"),
    ("export AWS_SECRET_ACCESS_KEY={}", "wJalr/" + FILLER),
    ("Authorization: Bearer {}", FILLER),
    ("My deploy token is {}.", "zq8-Xk29-pp41"),
    ("here is my api key: {}", "9f8e7d6c5b4a"),
    ("my key is {}", FILLER),
    ("use {} to log in", FILLER),
    ("use {} for now", "sk-test-abcdefghijklmnopqrstuv"),
    ("my password's {}", "hunter2"),
    ("My PIN is {}.", "4921"),
]


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_is_masked_and_the_rest_stays(template, secret):
    assert mask(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password again, and the password is stored in the vault.",
        "The password reset flow is broken. My password is too short.",
        "The secret is patience. The token is expired. The key is under the mat.",
        "My user id is mia_li_3668, reservation ZFA04Y, paid with credit_card_4421486.",
        "Call convertHtml5DocumentToMarkdownString with my password manager.",
        "Ravi's locker is QX-7731.",
        "commit 04ef880a1b2c3d4e5f60718293a4b5c6d7e8f901, session 123e4567-e89b-12d3-a456-426614174000",
        "We use sk-learn and task-queue-2024-worker-pool-large at https://example.com:8080/a@b.",
        "max_tokens=4096, token = get_token(), password: str, API_KEY=$API_KEY",
        "Order 4111111111111112 came at 1700000000000000 on 2024-05-15.",
    ],
)
def test_ordinary_words_and_ids_stay(text):
    assert mask(text) == text


@given(st.lists(st.sampled_from([template.format(secret) for template, secret in SECRETS]) | st.text(max_size=8)))
def test_masking_twice_changes_nothing(pieces):
    once = mask(" \n".join(pieces))
    assert mask(once) == once


@pytest.mark.parametrize(
    "piece",
    ["a", "sk-", "eyJ", "token=", "token=$", "password ", "://a:", "4111 ", "-----BEGIN PRIVATE KEY-----", '_key:"'],
)
def test_repetitive_text_does_not_take_quadratic_time(piece):
    started = time.process_time()
    mask(piece * (300_000 // len(piece)))
    assert time.process_time() - started < 10
