import pytest

from mutgate.worker.masking import Secrets

ENVIRONMENT = {
    "API_TOKEN": "made-up-9f8e7d6c5b4a3928",
    "DB_PASS": "hunter2",
    "DATABASE_URL": "postgres://shop:s3cr3t-word@localhost/shop",
    "UPSTREAM": "q8Zr4Lw0Xy7Tn2Vb6Km1",
    "GIT_AUTHOR_NAME": "somebody",
    "KEY_FOLDER": "/dev/null",
    "USE_TOKEN": "true",
}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Bearer made-up-9f8e7d6c5b4a3928.", "Bearer <24 characters of $API_TOKEN>."),
        ("MADE-UP-9F...5b4a3928", "<10 characters of $API_TOKEN>...<8 characters of $API_TOKEN>"),
        ("hunter2 q8Zr4Lw0Xy7Tn2Vb6Km1", "<7 characters of $DB_PASS> <20 characters of $UPSTREAM>"),
        ("shop:s3cr3t-word@localhost", "shop:<11 characters of $DATABASE_URL>@localhost"),
        ("somebody /dev/null true", "somebody /dev/null true"),
    ],
)
def test_secrets_and_their_fragments_are_hidden(text, shown):
    assert Secrets(ENVIRONMENT).masked(text) == shown
