"""Which type of memory a statement makes, and whether it fades."""

from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_SEMANTIC, MemoryType
from lorelog_common.language.words import ADVERBS, expand, is_past, pattern

_BETWEEN = rf"(?:(?:{'|'.join(sorted(ADVERBS))}|\w+ly|do|not|no longer|much|very|quite|so|would|will|tend to) )*"
_PREFERS = pattern(
    rf"\b(?:i|we|and|but) {_BETWEEN}(?:prefer|dislike|hate|detest|despise|loathe|avoid|refuse|favou?r"
    r"|prioriti[sz]e|insist|rather|can not (?:stand|tolerate|bear|eat|drink|have|consume|use|wear|handle)"
    r"|steer clear|stay away|care (?:about|for)|value|require"
    r"|(?<!would )(?:like|love|enjoy|adore)(?! (?:it|that|this|how|your?|them|those|the (?:idea|way|sound))\b))\b"
    rf"|\bi (?:am|have) {_BETWEEN}(?:an? )?(?:\w+ )?(?:fan of|aversion|preference|averse|opposed|uncomfortable"
    r"|interested (?:only )?in|keen on|fond of|no interest|intoleran\w+|vegan|vegetarian|pescatarian|dislike"
    r"|distaste|phobia|fascinated|into\b|comfortable with)|\bi (?:only|never|exclusively|strictly|always"
    r"|do not|will not|will only) (?:\w+ly )?(?:want|use|eat|buy|wear|watch|play|drink|read|listen|stay"
    r"|travel|fly|book|consume|choose|shop|consider|purchase|support|take|learn|drive|dine|participate)\b"
    r"|\bmy (?:\w+ )?(?:favou?rite|fave?|preferred|preferences?|go-to)\b|\bis my (?:\w+ )?(?:favou?rite|fave?)\b"
    r"|\bi (?:follow|adhere to|am on|stick to|keep) (?:\S+ ){0,4}(?:diet|kosher|halal)\b"
    r"|\bi (?:learn|work|study|focus) (?:best|better)\b|\b(?:in general|generally|as a rule),? i want\b"
    r"|\b(?:my (?:top |number one )?priority|objection to|bias against|disdain for)\b|\bi (?:\w+ly |must "
    r"|try to )(?:avoid|follow an? (?:\S+ ){0,4}diet)|\bmore of an? \w+ person|\bnot my (?:thing|cup of tea)\b"
    r"|\bi find .{3,80} (?:boring|annoying|distracting|confusing|overwhelming|stressful|unappealing)"
)
_TASTE = pattern(
    rf"\bi (?:am|have become) {_BETWEEN}(?:partial to|wary of|obsessed with|big on"
    r"|(?:crazy|mad|wild|picky|fussy) about|all about|happier with|hooked on|(?:sick|tired) of|happiest|a sucker for"
    r"|an? [\w-]+ (?:person|lover|fan|buff|nut|addict|snob)\b|an? (?:big |firm )?believer in|a night owl|an early bird)"
    rf"|\bi {_BETWEEN}(?:sooner|steer clear|can not (?:get enough|resist|abide|stomach|do without|live without)"
    r"|swear by|lean towards?|gravitate|have a (?:soft spot|weakness|thing) for|could do without"
    r"|(?:try to )?(?:stay|keep) off|go for .{3,40} over|can not be (?:bothered|doing) with"
    r"|have no (?:patience|time|taste) for|live for|never miss|(?:take|pick|choose) .{3,40} over)\b"
    r"|\bi have always (?:loved|liked|hated|enjoyed|preferred)\b|\bmy (?:ideal|dream|least favou?rite) \w+ is\b"
    r"|\bi (?:will not|will never|would never) (?:fly|eat|buy|shop|wear|watch|stay)\b"
    r"|\b(?:do|does) (?:not do it|nothing) for me\b|^(?!th|you|we)(?:\w+ )?\w+s are the (?:worst|best)\W*$"
    r"|\bi (?:always|usually|generally|tend to) (?:go (?:for|with)|opt for|pick|choose|order|skip)\b"
    r"|\b(?:is|are) (?:\w+ly |just )?not (?:\w+ly )?(?:for me|my (?:thing|scene|style|cup of tea))\b"
    r"|\b(?:is|are) (?:a (?:hard no|no-go|deal-?breaker) for me|a must\b(?!-)|what i (?:prefer|like)"
    r"|my (?:jam|pet peeve)|the best way to (?:reach|contact) me)|^(?!th(?:e|at|is|ose|ese)\b|option"
    r"|it\b)\D{3,60}\b(?:works?|suits?) (?:me )?(?:best|better)(?: for me|(?<=me best)|(?<=me better))"
    r"|^nothing beats\b|\bdrives? me (?:crazy|mad|nuts|up the wall)|\b(?:annoy|bore|irritate)s? me\b"
    r"|\b(?:puts? me off|stress(?:es)? me out)\b"
)
"""Turns of phrase that tell a taste without a verb of liking."""
_LASTING = pattern(
    r"allerg|alérg|alerg|аллерг|アレルギ|过敏"
    r"|\b(?:intoleran\w+|co?eliac|diabet\w+|asthma\w*|epilep\w+|anaphyla\w+|blood type|wheelchair|colou?r[- ]?blind"
    r"|deaf|dyslexi\w+|adhd|autis\w+|insulin|epipen|pacemaker|chronic|was born|birthday is|date of birth|my name is"
    r"|my name's|native (?:language|speaker)|mother tongue|left-handed|pronouns|grew up in|passed away|kosher|halal)\b"
)
_ACTION = pattern(rf"\b(?:i|we) (?:have )?{_BETWEEN}(\w+)")


def memory_type(text: str, *, dated: bool) -> MemoryType.ValueType:
    """`text` is in the speaker's own words, and `dated` says that it names a time."""
    text = expand(text)
    if states_preference(text) or _TASTE.search(text):
        return MEMORY_TYPE_PREFERENCE
    happened = any(is_past(verb.lower()) for verb in _ACTION.findall(text))
    return MEMORY_TYPE_EPISODIC if dated and happened else MEMORY_TYPE_SEMANTIC


def states_preference(text: str) -> bool:
    return bool(_PREFERS.search(expand(text)))


def tells_taste(text: str) -> bool:
    return bool(_TASTE.search(expand(text)))


def is_lasting(text: str) -> bool:
    return bool(_LASTING.search(text))
