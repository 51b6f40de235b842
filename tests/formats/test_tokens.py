import base64
import random

import pytest

from lorelog.formats import tokens


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("The quick brown fox jumps over the lazy dog.", 10),
        ("我上个月搬到了格拉茨", 10),
        ("Я переехала в Грац", 9),
        ("🚀🚀🚀", 9),
        (base64.b64encode(random.Random(1).randbytes(300)).decode(), 280),
    ],
)
def test_text_is_not_underestimated_and_not_by_far_overestimated(text, least):
    assert least <= tokens.of_text(text) <= 2 * least


@pytest.mark.parametrize("size", [40, 4_000_000])
@pytest.mark.parametrize(
    "part",
    [
        lambda data: {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}},
        lambda data: {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
        lambda data: {"type": "input_image", "image_url": f"data:image/png;base64,{data}"},
        lambda data: {"inlineData": {"mimeType": "image/png", "data": data}},
    ],
)
def test_an_image_costs_what_an_image_does_whatever_its_bytes(part, size):
    assert 1600 <= tokens.of_value([part("A" * size)]) <= 5000


def test_a_tools_own_data_is_not_taken_for_a_file():
    assert tokens.of_value({"input": {"type": "file", "path": "a.txt"}}) < 30
