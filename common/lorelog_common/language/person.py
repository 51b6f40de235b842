"""Rewrites what someone said of themselves so that it names them."""

import re

from lorelog_common.language.words import ADVERBS, MODALS, is_past, pattern, straight, third_person, wordset

_ADVERB = (
    rf"(?:{'|'.join(sorted(ADVERBS))}|no longer|too|both|first|once|almost|much|kind of|sort of"
    r"|(?!(?:app|rep|supp|re|f)ly)[a-z]+ly)"
)
_SELF = re.compile(
    r'"[^"]{0,300}"|“[^”]{0,300}”|`[^`]{0,300}`|\b(?:War|Type|Part|Phase|Level|Chapter|Class) I\b'
    r"|(?<![\w/.-])(?:(?P<i>[Ii](?:'(?:m|ve|d|ll)|m)?)"
    rf"(?:(?P<adverbs>(?: {_ADVERB}){{0,3}}) (?P<verb>[A-Za-z']+)|(?=[ ,?!]|$))"
    r"|(?P<other>[Mm]y(?:self)?|me|(?<!gold )(?<!coal )(?<!the )(?<!a )mine|Mine))(?![\w/-])"
)
_CONTRACTED = {
    "'m": ("is", "are"),
    "m": ("is", "are"),
    "'ve": ("has", "have"),
    "'d": ("would",) * 2,
    "'ll": ("will",) * 2,
}
_SECOND_VERB = re.compile(
    rf"( (?:and|but|or)(?: {_ADVERB})? )(am|have|haven't|do|don't|prefer|love|want|need|like|hate|dislike|avoid|find"
    r"|enjoy"
    r"|live|refuse|believe|think|feel|own|(?:work|use|eat|play|go|drive|teach)(?= (?:a|an|as|at|in|for|from|to"
    r"|the)\b))\b"
)
_OTHER_SUBJECT = pattern(r"\b(?:to|that|which|who|they|we|you|will|would|can|could|should)\b|[.!?]")
_JOINT_SUBJECT = re.compile(r"(?:^|[.!?,] )(?:[Mm]y \w+(?: \w+)?|[A-Z]\w+) and [Ii]\b|\b[Mm]e and ")
_NOBODY = wordset("user default me test admin anonymous guest local root demo customer unknown")


def display_name(speaker: str, user: str) -> str:
    """What to call someone in a memory. An id that does not look like a name would only waste the reader's tokens."""
    if speaker:
        return speaker
    return (
        user[0].upper() + user[1:] if user.isalpha() and 1 < len(user) <= 20 and user.lower() not in _NOBODY else "User"
    )


def attributed(text: str, name: str) -> str:
    """Makes "Ana moved with their dog" of "I moved with my dog". Where that is unsafe, the words follow "Ana: "."""
    plain = straight(text)
    mentions = [found for found in _SELF.finditer(plain) if found["i"] or found["other"]]
    if not mentions or not _can_rewrite(plain, mentions):
        return f"{name}: {text}"
    pieces, done, named = [], 0, False
    for found in [*mentions, None]:
        between = text[done : found.start() if found else None]
        pieces.append(_agreeing(between) if named else between)
        if found:
            opens = not found.start() or plain[max(0, found.start() - 2) : found.start()] in (". ", "! ", "? ")
            by_name = found is mentions[0] or opens
            pieces.append(_mention(found, name, by_name))
            verb = (found["verb"] or "").lower()
            named = by_name and bool(found["i"]) and verb not in MODALS and not is_past(verb)
            done = found.end()
    return "".join(pieces)


def _can_rewrite(text: str, mentions: list[re.Match[str]]) -> bool:
    """Not when the speaker comes late or often, or when another pronoun would be left pointing at nobody."""
    if len(mentions) > 4 or re.search(r"[.!?] ", text[: mentions[0].start()]):
        return False
    if mentions[0][0] == "myself" or text.isupper() or _JOINT_SUBJECT.search(text):
        return False
    clashing = r"we|our|us|you|your|they|their|them" if len(mentions) > 1 else r"we|our|us|you|your"
    return not pattern(rf"\b(?:{clashing})\b").search(text)


def _mention(found: re.Match[str], name: str, by_name: bool) -> str:
    if found["other"]:
        forms = {"my": (f"{name}'s", "their"), "me": (name, "them"), "mine": (f"{name}'s", "theirs")}
        return forms.get(found["other"].lower(), ("themself", "themself"))[not by_name]
    who, verb = name if by_name else "they", found["verb"] or ""
    if verb in ("my", "me", "myself", "mine"):
        verb = {"my": "their", "me": "them", "myself": "themself", "mine": "theirs"}[verb]
    if contracted := _CONTRACTED.get(found["i"][1:]):
        had = found["i"].endswith("d") and is_past(verb)
        who += " had" if had else f" {contracted[not by_name]}"
    elif verb.islower():
        verb = third_person(verb) if by_name else {"am": "are", "was": "were", "wasn't": "weren't"}.get(verb, verb)
    return f"{who}{found['adverbs'] or ''} {verb}".rstrip()


def _agreeing(rest: str) -> str:
    """Makes a second verb agree with the name, as in "likes tea and hates coffee"."""
    other = _OTHER_SUBJECT.search(rest)
    end = other.start() if other else len(rest)
    ahead = _SECOND_VERB.sub(lambda found: found[1] + third_person(found[2]), rest[: end + 3])
    return ahead + rest[end + 3 :]
