"""What the simulated people and agents say."""

import random
from typing import Any

_FACTS = (
    "I live in {}.",
    "My dog is called {}.",
    "I work at {}.",
    "My sister {} is a nurse.",
    "I always stay at the {} hotel.",
)
_QUESTIONS = ("Where do I live?", "What is my dog called?", "Where do I work?", "Which hotel should you book?")
_WORDS = "flight seat fare gate delay refund order parcel invoice total status route morning evening booking change"

SYSTEM = "You are a travel agent. Look things up before you answer."
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]


class Wording:
    def __init__(self, seed: int, message_bytes: int) -> None:
        self._random = random.Random(seed)
        self._size = message_bytes
        self._text = " ".join(self._random.choices(_WORDS.split(), k=message_bytes // 2 + 20_000))

    def filler(self) -> str:
        start = self._random.randrange(len(self._text) - self._size)
        return self._text[start : start + self._size]

    def fact(self) -> str:
        """About an invented name, so that each gives a memory of its own."""
        name = "".join(self._random.choice("bdfgklmnprstvz") + self._random.choice("aeiou") for _ in range(4))
        return self._random.choice(_FACTS).format(name.title())

    def question(self) -> str:
        return self._random.choice(_QUESTIONS)

    def tool_round(self, call_id: str) -> tuple[dict[str, Any], dict[str, Any]]:
        call = {"id": call_id, "type": "function", "function": {"name": "look_up", "arguments": f'{{"q":"{call_id}"}}'}}
        return (
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": self.filler()},
        )
