"""The compactor's settings."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog_common.limits import Count, Seconds
from lorelog_common.settings import setting


@dataclass(frozen=True)
class CompactorSettings:
    compact_concurrency: Count = setting(16, "How many sessions a compactor works on at once.")
    extract_timeout: Seconds = setting(60.0, "Seconds that the extractor may take over one piece of a session.")
    llm_url: str = setting("", "Extract with the model at this OpenAI-compatible endpoint, as in https://host/v1.")
    llm_model: str = setting("", "The model's name at that endpoint.")
    llm_api_key: str = setting("", "The key for that endpoint.", secret=True)
    llm_piece_chars: Annotated[int, Meta(ge=500)] = setting(8000, "How many characters the model reads at a time.")
