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
    if states_preference(text):
        return MEMORY_TYPE_PREFERENCE
    happened = any(is_past(verb.lower()) for verb in _ACTION.findall(text))
    return MEMORY_TYPE_EPISODIC if dated and happened else MEMORY_TYPE_SEMANTIC


def states_preference(text: str) -> bool:
    return bool(_PREFERS.search(expand(text)))


def is_lasting(text: str) -> bool:
    return bool(_LASTING.search(text))
