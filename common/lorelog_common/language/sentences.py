"""Finds what a person wrote among what they pasted, and cuts it into sentences and clauses.

Everything here gives positions in the message, so a quote is always an exact span of it. No sentence is longer than
`LONGEST`, which is what keeps every later rule linear in the size of a message.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from lorelog_common.language.words import pattern, straight, wordset

Span = tuple[int, int]

LONGEST = 700

_LINE = re.compile(r"[^\n]+")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,40})(?: [^<>\n]{0,200})?>")
_BULLET = re.compile(r"\s*(?:(?:[-*•]|\d{1,2}[.)]|#{1,6})\s+)?")
_MACHINE = re.compile(
    r"""\s{0,40}(?:
        \[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d | \[?\d\d:\d\d:\d\d | \w{3}\ +\d+\ \d\d:\d\d:\d\d
      | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|TRACE|FATAL|FAILED|PASSED)\b | (?:error|warning|fatal|panic)(?:\[\w+\])?:
      | Traceback\ \( | File\ " | at\ [\w.$<>]+\ ?\( | [\w.]*(?:Error|Exception): | npm\ (?:ERR|WARN) | E\ {3}
      | [$>|]\  | >>> | // | /\* | @@ | \+\+\+ | diff\ -- | [{}\]<] | \[[^\]]*\]\s*$ | "[\w-]+":
      | (?:def|class|function)\ \w+[(:] | (?:const|let|var)\ \w+\ = | import\ [\w.{]+(?:$|\ as|\ from|,)
      | from\ \S+\ import
      | (?:SELECT|INSERT|UPDATE|CREATE)\  | [\w.\[\]]+\ ?[-+:]?=\ ?\S | [\w.]+\(.*\)$ | [\w./-]+:\d+:
    )""",
    re.VERBOSE,
)
_HANDS_OVER = pattern(
    r"\b(?:translate|summari[sz]e|proofread|rewrite|rephrase|paraphrase"
    r"|(?:edit|fix|check|review|improve|polish|reply to|respond to) (?:this|the following)"
    r"|(?:here(?:'s| is)|this is|got|received) (?:an?|the|this|my|his|her|their) "
    r"(?:\w+ ){0,2}(?:e-?mail|message|letter|article|text|story|essay|poem|review|post|transcript|draft|ticket)"
    r"|wrote|writes|says|forwarded message)\b[^:.?!\n]{0,80}:(?=\s|$)|^(?:please |can you |could you )?(?:translate"
    r"|summari[sz]e|proofread|rewrite|rephrase|paraphrase) (?:this|the following)[^:.?!\n]{0,60}[.?]?\s{0,9}$"
)
_END = re.compile(r"""[.!?…]{1,9}["'”’)]{0,3}(?=\s|$)|[。！？؟।]""")
_ABBREVIATIONS = wordset("mr mrs ms dr prof st vs e.g i.e approx inc ltd jr sr a.m p.m u.s mt dept z.b")
_ASKS = (
    r"(?:can|could|would|will|do|should|are|have) you|(?:should|can|could|do|shall) (?:i|we)|is (?:it|that|there|this)"
    r"|please|any (?:tips|ideas|advice|suggestions|recommendations)|(?:what|how|which|where|why)(?:'s| \w+)"
)
_JOINT = pattern(
    r";\s+"
    rf"|(?:,|\s[-–—]|[–—])\s*(?:(?:so|and|but)\s+)?(?=(?:{_ASKS})\b[^?]*\?|(?:can|could) you\b|please\b)"
    r"|,?\s+(?:so|and|but)\s+(?=(?:can you|could you|please|remember|note that|keep in mind)\b)"
    r"|,\s+(?=(?:(?:so|now|first|as a first step) )?let's\b)"
    r"|,?\s+so\s+(?=(?:always|never|don't|do not)\b)"
    r"|,?\s+and\s+(?=the (?:\w+ ){1,3}is\b)"
    r"|,?\s+(?:and|but|so)\s+(?=(?:now |then )?(?:i|we|my|our)\b)"
    r"|(?:,|\s?[-–—])\s+(?=(?:i|my)\b)(?!i hope\W*$)"
)
REASON = pattern(
    r",?\s+(?:especially )?(?:since|because|given(?: that)?|considering(?: that)?|now that|(?<=remind me )that"
    r"|as(?= i\b))\s+"
)
_OPENS_DEPENDENT = pattern(r"\W*(?:if|when|whenever|unless|once|suppose|imagine|pretend)\b")


def sentences(text: str) -> Iterator[Span]:
    """The writer's own sentences: no code, log, markup, quoted mail or text handed over to be worked on."""
    for start, end in _own_lines(_without_elements(straight(text))):
        yield from _split(text, start, end)


def clauses(text: str, span: Span) -> list[Span]:
    """The parts of a sentence that could each be a sentence."""
    start, end = span
    sentence = straight(text[start:end])
    if _OPENS_DEPENDENT.match(sentence):
        return [span]
    cuts = [(0, 0)]
    for joint in _JOINT.finditer(sentence):
        before = sentence[: joint.start()]
        enclosed = (
            before.count('"') % 2 or before.count("“") > before.count("”") or before.count("(") > before.count(")")
        )
        if not enclosed and len(before[cuts[-1][1] :].split()) > 2:
            cuts.append(joint.span())
    cuts.append((len(sentence), 0))
    return [(start + left[1], start + right[0]) for left, right in pairwise(cuts) if left[1] < right[0]]


def _without_elements(text: str) -> str:
    """Blanks `<tag>…</tag>`, which is how tools add their own words to a person's message."""
    opened: dict[str, int] = {}
    spans: list[Span] = []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.setdefault(tag[2], tag.start())
        elif tag[2] in opened:
            spans.append((opened.pop(tag[2]), tag.end()))
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], "\n" * (end - start)]
            done = end
    return "".join([*pieces, text[done:]])


def _own_lines(text: str) -> Iterator[Span]:
    fenced = False
    for found in _LINE.finditer(text):
        line, was_fenced = found[0], fenced
        fences = line.count("```") + line.count('"""')
        fenced ^= fences % 2 == 1
        if fences:
            line = re.split(r'```|"""', line, maxsplit=1)[0]
        if was_fenced or _is_machine(line[:LONGEST].rstrip()):
            continue
        bullet = _BULLET.match(line)
        start = found.start() + (bullet.end() if bullet else 0)
        if handed := _HANDS_OVER.search(line):
            yield start, found.start() + handed.end()
            return
        yield start, found.start() + len(line.rstrip().removesuffix("\\"))


def _is_machine(line: str) -> bool:
    symbols = sum(map(line.count, "{}[]=<>|\\_;"))
    indented = line.startswith(("    ", "\t")) and not line.lstrip().startswith(("-", "*"))
    return bool(_MACHINE.match(line)) or line.endswith(("{", ";")) or indented or symbols > 4 + len(line) // 12


def _split(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _END.finditer(text, start, end):
        before = text[max(start, stop.start() - 12) : stop.start()].split()
        word = before[-1].lstrip("(") if before else ""
        initial = word.isupper() and word != "I" and all(len(part) == 1 for part in word.split("."))
        follows = text[stop.end() : stop.end() + 4]
        if stop[0] == "." and (word.lower() in _ABBREVIATIONS or initial) and not follows.startswith((" I ", " My ")):
            continue
        yield from _bounded(text, start, stop.end())
        start = stop.end()
    yield from _bounded(text, start, end)


def _bounded(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = end
        if end - start > LONGEST:
            limit = start + LONGEST
            stop = max(text.rfind(", ", start + LONGEST // 2, limit), 0) or text.rfind(" ", start + LONGEST // 2, limit)
            stop = stop + 1 if stop > 0 else limit
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
