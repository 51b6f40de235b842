"""Which type of memory a statement makes, and whether it fades."""

from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_SEMANTIC, MemoryType
from lorelog_common.language.words import ADVERBS, expand, is_past, pattern

_BETWEEN = rf"(?:(?:{'|'.join(sorted(ADVERBS))}|\w+ly|do|not|no longer|much|very|quite|so|would|will|tend to) )*"
_PREFERS = pattern(
    rf"\b(?:i|we|and|but) {_BETWEEN}(?:prefer|dislike|hate|detest|despise|loathe|avoid|refuse|favou?r|prioriti[sz]e"
    r"|insist|rather"
    r"|can not (?:stand|tolerate|bear|eat|drink|have|consume|use|wear|handle)|steer clear|stay away|care (?:about|for)"
    r"|value"
    r"|require"
    r"|(?<!would )(?:like|love|enjoy|adore)(?! (?:it|that|this|how|your?|them|those|the (?:idea|way|sound))\b))\b"
    rf"|\bi (?:am|have) {_BETWEEN}(?:an? )?(?:\w+ )?(?:fan of|aversion|preference|averse|opposed|uncomfortable"
    r"|interested (?:only )?in"
    r"|keen on|fond of|no interest|intoleran\w+|vegan|vegetarian|pescatarian|dislike|distaste|phobia|fascinated|into\b"
    r"|comfortable with)"
    r"|\bi (?:only|never|exclusively|strictly|always|do not|will not|will only) (?:\w+ly )?(?:want|use|eat|buy|wear"
    r"|watch|play|drink"
    r"|read|listen|stay|travel|fly|book|consume|choose|shop|consider|purchase|support|take|learn|drive|dine"
    r"|participate)\b"
    r"|\bmy (?:\w+ )?(?:favou?rite|fave?|preferred|preferences?|go-to)\b|\bis my (?:\w+ )?(?:favou?rite|fave?)\b"
    r"|\bi (?:follow|adhere to|am on|stick to|keep) (?:\S+ ){0,4}(?:diet|kosher|halal)\b|\bi (?:learn|work|study"
    r"|focus) (?:best|better)\b"
    r"|\b(?:in general|generally|as a rule),? i want\b|\b(?:my (?:top |number one )?priority|objection to|bias against"
    r"|disdain for)\b"
    r"|\bi (?:\w+ly |must |try to )(?:avoid|follow an? (?:\S+ ){0,4}diet)"
    r"|\bmore of an? \w+ person|\bnot my (?:thing|cup of tea)\b|\bi find .{3,80} (?:boring|annoying|distracting"
    r"|confusing|overwhelming"
    r"|stressful|unappealing)"
)
_TASTE = pattern(
    rf"\bi (?:am|have become) {_BETWEEN}(?:partial to|wary of|obsessed with|big on|(?:crazy|mad|wild|picky|fussy) about"
    r"|all about|happier with|hooked on|(?:sick|tired) of|happiest|a sucker for|an? [\w-]+ (?:person|lover|fan|buff"
    r"|nut|addict|snob)\b"
    r"|an? (?:big |firm )?believer in|a night owl|an early bird)"
    rf"|\bi {_BETWEEN}(?:sooner|steer clear|can not (?:get enough|resist|abide|stomach|do without|live without)"
    r"|swear by"
    r"|lean towards?"
    r"|gravitate|have a (?:soft spot|weakness|thing) for|could do without|(?:try to )?(?:stay|keep) off"
    r"|go for .{3,40} over"
    r"|can not be (?:bothered|doing) with|have no (?:patience|time|taste) for|live for|never miss"
    r"|(?:take|pick|choose) .{3,40} over)\b"
    r"|\bi have always (?:loved|liked|hated|enjoyed|preferred)\b|\bmy (?:ideal|dream|least favou?rite) \w+ is\b"
    r"|\bi (?:will not|will never|would never) (?:fly|eat|buy|shop|wear|watch|stay)\b|\b(?:do|does) (?:not do it"
    r"|nothing) for me\b"
    r"|^(?!th|you|we)(?:\w+ )?\w+s are the (?:worst|best)\W*$"
    r"|\bi (?:always|usually|generally|tend to) (?:go (?:for|with)|opt for|pick|choose|order|skip)\b"
    r"|\b(?:is|are) (?:\w+ly |just )?not (?:\w+ly )?(?:for me|my (?:thing|scene|style|cup of tea))\b"
    r"|\b(?:is|are) (?:a (?:hard no|no-go|deal-?breaker) for me|a must\b(?!-)|what i (?:prefer|like)"
    r"|my (?:jam|pet peeve)"
    r"|the best way to (?:reach|contact) me)"
    r"|^(?!th(?:e|at|is|ose|ese)\b|option|it\b)\D{3,60}\b(?:works?|suits?) (?:me )?(?:best|better)(?: for me"
    r"|(?<=me best)|(?<=me better))|^nothing beats\b"
    r"|\bdrives? me (?:crazy|mad|nuts|up the wall)|\b(?:annoy|bore|irritate)s? me\b|\b(?:puts? me off"
    r"|stress(?:es)? me out)\b"
)
"""Turns of phrase that tell a taste without a verb of liking."""
_LASTING = pattern(
    r"allerg|alérg|alerg|аллерг|アレルギ|过敏|\b(?:intoleran\w+|co?eliac|diabet\w+|asthma\w*|epilep\w+|anaphyla\w+"
    r"|blood type|wheelchair"
    r"|colou?r[- ]?blind|deaf|dyslexi\w+|adhd|autis\w+|insulin|epipen|pacemaker|chronic|was born|birthday is"
    r"|date of birth"
    r"|my name is"
    r"|my name's"
    r"|native (?:language|speaker)|mother tongue|left-handed|pronouns|grew up in|passed away|kosher|halal)\b"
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
