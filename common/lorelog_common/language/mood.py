"""What a clause does: tells, asks, supposes, requests something once, or lays down a standing instruction."""

from enum import Enum

from lorelog_common.language import known
from lorelog_common.language.words import expand, pattern


class Mood(Enum):
    STATEMENT = "statement"
    QUESTION = "question"
    HYPOTHETICAL = "hypothetical"
    REQUEST = "request"
    INSTRUCTION = "instruction"


_OPENER = pattern(
    r"(?:[^\w\"“'(`$€£#@¿\[]+"
    r"|(?:(?:hi|hey|hello|thanks|thank you|wow|oh|yeah|yes|yep|congrats|sorry),? (?-i:[A-Z][a-z]+)\s?(?=[,!.-]))"
    r"|(?:oh|ah|hey|hi(?: there)?|hello|wow|yeah|yep|yup|yes|ok|okay|haha|lol|hmm+|um+|btw|fyi|anyways?|and"
    r"|but|so(?! far)|also|plus|actually|honestly|by the way|(?:it )?turns out(?: that)?|just so you know"
    r"|for the record|for (?:future )?reference|guess what|(?:please )?(?:remember|note|keep in mind|bear in mind"
    r"|do(?:n't| not) forget)(?: that\b|\s?[:,]|(?= (?:i|my|we|our)\b))|(?:i )?(?:just )?(?:wanted|want|had"
    r"|have|gotta) (?:to )?(?:let you know|tell you|mention|share)(?: that\b|\s?[:,-]|(?= (?:i|my|we)\b))"
    r"|since we (?:last )?(?:spoke|talked|chatted)(?: last)?|you (?:should )?know(?: that\b|,)|i forgot to "
    r"(?:say|mention)(?: that)?"
    r")(?![\w'-])|(?:no|nope|well|sure thing|sure|certainly|of course|now|moving on|right|great|cool|nice|thanks"
    r"|thank you|sorry|oops|wait|alright|got it|perfect|absolutely|definitely|totally|exactly|unfortunately|however"
    r"|typo|my bad|(?:i(?:'ve| have)? )?changed my mind|(?:quick |small |life )?(?:update|correction|reminder)|heads up"
    r"|(?:good|big|great) news|one more thing|change of plans?|scratch that|for context|to be honest)\s?(?=[,:!–—-]))"
)
_VERBS = (
    "add|address|analy[sz]e|answer|apply|ask|assume|avoid|be|book|build|calculate|call|cancel|change|charge|check|cite"
    "|clean|commit|compare|confirm|contact|continue|convert|create|debug|default|delete|cut|drop|tone|spare|lose|limit"
    "|deploy|describe|do|draft|edit|ensure|explain|explore|find|fix|follow|format|generate|get|give|go|help|implement"
    "|include|install|keep|leave|let|let's|list|look|make|mention|merge|move|open|pick|plan|prefer|print|proceed"
    "|provide|push|put|read|recommend|refactor|refer|remember|remind|remove|rename|reply|respond|review|rewrite|run"
    "|schedule|search|send|set|share|show|skip|sort|speak|start|stick|stop|suggest|summari[sz]e|switch|take|talk|tell"
    "|test|translate|treat|try|update|upgrade|use|write|proofread|rephrase|order|reserve|downgrade|refund|revert|rerun"
    "|retry|indent|sign|spell"
)
_IMPERATIVE = pattern(
    rf"(?:(?:now|then|just|first|next|maybe|only) )*(?:please\b|kindly\b|(?:{_VERBS})\b"
    r"(?! (?:is|are|was|were|has|have|went|of|\w+ (?:is|are|was|were))\b))"
)
_ASKS_YOU = pattern(
    r"(?:can|could|would|will) you\b|(?:i|we) (?:would like|want|need|would love) you to\b"
    r"|you (?:should|must|need to)\b|i would (?:prefer|rather)(?: it)?(?: if| that)? you\b"
    r"|no need to\b|i (?:was|am) (?:just )?(?:wondering|hoping you)|i wonder\b"
    r"|i (?:need|could use) (?:some |your )?(?:help|assistance|advice)"
)
_QUESTION = pattern(
    r"(?:what|how|why|where|who|which|when)(?: (?!i\b|we\b|my\b|it\b|s?he\b|they\b|you\b)\w+)? (?:is|are|was|were"
    r"|do|does|did|can|could|should|would|will|about)\b|(?:is|are|does|did|do|can|could|should|would|will|have|has"
    r"|am) (?:i|you|we|there|it|this|that|my)\b(?! (?:\w+ )?again)"
    r"|(?:what|how|why|where|whom?|whose|which|when)(?: (?!i\b|we\b|you\b)\w+){0,3} (?:am|are|was|were|do|did|have|had"
    r"|can|could|shall|should|will|would|may|might|must)(?: not)? (?:i|we|you)\b"
)
_SUPPOSES = pattern(
    r"(?:what if|if|suppose|supposing|imagine|pretend|assuming|assume|hypothetically"
    r"|let's (?:say|pretend|imagine|assume)|say (?:that )?(?:i|we)|in theory|were i|had i|role-?play|act as"
    r"|you are (?:now )?an?|maybe|perhaps|i wish)\b"
)
_UNREAL = pattern(
    r"\bif (?:i|we) (?:were|was|had|could|ever|\w+ed|won|got)\b|\b(?:i|we) (?:might|would probably)\b|\bhypothetical"
    r"|\b(?:just kidding"
    r"|jk)\b"
)
_STANDING = pattern(
    r"\b(?:from now on|from here on|going forward|in (?:the )?future|by default|every time|each time|whenever"
    r"|at all times|as a rule|next time|any ?more|ever|always|never(?! mind)|when i (?:ask|say)|unless i"
    r"|in this (?:repo|repository|project|codebase)|(?:in|for|to) (?:all|every|any) (?:future|new|your) \w+"
    r"|(?:before|after) (?:every|each)|before (?:you )?(?:commit|push|merg|deploy|delet|edit|open)\w*)\b"
    r"|^(?!.*(?:let me know|tell me|ping me)).*\bwhen (?:you (?!are|have|get|can|finish)|(?!booking)\w+ing\b)"
)
_LAYS_DOWN = pattern(
    r"(?:please )?(?:(?:always|never) (?!mind|give up|\w+[^\Wsu]s\b|saw|felt|got|went|did|was"
    r"|quit|been|had|heard|thought|seen|knew|tried|here|good|great|happy|an? |\w+ed\b|\w+ing\b)"
    r"|(?:call|address|refer to) me (?!back|at|on|when|if|later|tomorrow|an? )|(?:you can|just) call me"
    r"|i (?:want|would like|need) (?:all|every) (?!of |the |my )\w+ (?:\w+ )?(?:in|to|as)\b"
    r"|(?:(?:aisle|window) seats?|tabs|spaces|metric|(?:dark|light) mode) (?:from now on|all the way)"
    rf"|(?:{known.LANGUAGES})(?: please| only)?,? from now on"
    r"|(?:tabs|spaces|metric|imperial|celsius|fahrenheit|(?:single|double) quotes),? not "
    r"|i (?:\w+ly )?(?:hate|dislike|prefer|like|do not like|can not stand)(?: it)? when you\b"
    r"|(?!things|th[eo]se)(?:(?!my|our|the)\w+ )?\w+s are (?:fine|ok|okay|allowed) (?:now|again|from now on)"
    r"|you (?:can|may) .{3,60} (?:again|now|from now on)\W*$"
    r"|(?:you do not (?:need|have) to|no need to) .{3,80} any ?more|you no longer (?:need|have) to "
    r"|it is (?:fine|ok|okay) to use .{3,60} (?:now|again)\W*$|no (?:\w+ ){1,4}\w+, ever\b"
    r"|(?:stop|quit) (?:using|adding|saying|asking|apologi|suggesting|calling|putting|writing|sending|recommending"
    r"|signing|including|explaining|mentioning|reminding|answering|replying|repeating|translating|summari)"
    r"|(?:keep|make) (?:your |all |the )?(?:answers|replies|responses|explanations|commit messages|comments|summaries)"
    r"|be (?:more )?(?:brief|concise|direct|blunt|terse)|no (?:more )?(?:emojis?|bullet points|jargon|small talk)"
    r"|(?:do not|avoid) (?:use|using|suggest|suggesting|recommend|call me|add|mention|apologi[sz]e)"
    r"(?! (?:it|that|this|the|them|my)\b)"
    r"|(?:use|prefer|stick to) (?!it|that|this|the|them|my|an? )\S+(?: \S+){0,3},? (?:not|instead of|rather than|over) "
    r"|(?:use|prefer) (?:metric|imperial|celsius|fahrenheit|tabs|\S+[ -]spaces?|british|american|type hints|\w+ quotes)"
    r"|(?:\w+ ){1,3}for me, (?:always|every time)|(?:reply|respond|answer|speak|talk|write)(?: to me)?(?: only)? in "
    r"(?-i:[A-Z])|(?:only )?(?:contact|reach) me (?:by|via|only))"
)
_LEAD_IN = pattern(
    r"(?:(?:from now on|from here on(?: out| in)?|going forward|in (?:the )?future|by default|as a rule),? "
    r"|(?:if|when|whenever|every time|each time|before|after|next time|for|in|on|unless)\b[^,]{0,120}, )"
)
_RULE = pattern(
    r"(?:(?:all|every|each|any|no) (?:[\w-]+ ){1,3}|(?!the |my |your |th[eo]se |this )(?:[\w-]+ ){0,2}\w+[^\Wsiu]s )"
    r"(?:should|must|ha(?:ve|s) to|needs? to) |we (?:should |must )?(?:always|never) "
    r"(?:use|run|deploy|commit|write|test|merge|push|review|squash|rebase|pin|mock|release|ship|log|store|name)\b"
)
_ONCE = pattern(
    r"\b(?:this time|this once|for now|right now|today|tonight|for this one|for this (?:trip|flight|order))\b"
)


def opening(clause: str) -> int:
    """Where the clause starts to say something, after any "Oh, and by the way,"."""
    at = 0
    while found := _OPENER.match(clause, at):
        at = found.end()
    return at


def plain_command(verb: str) -> str:
    """Makes "sign" of "signing". It is "" for a word that is no known command."""
    stem = verb.removesuffix("ing")
    forms = (stem, stem + "e", stem[:-1]) if stem != verb else ()
    return known.VERBS.get(verb) or next((form for form in forms if pattern(_VERBS).fullmatch(form)), "")


def for_once(clause: str) -> bool:
    return bool(_ONCE.search(clause))


def is_convention(clause: str) -> bool:
    """Whether it is a rule of a team or project, as in "commit messages must name a ticket"."""
    here = pattern(r"\bin (?:this|our) (?:repo|repository|project|codebase)\b").search(clause)
    ruling = pattern(r"\b(?:should|must|we (?:use|always|never|prefer))\b").search(clause)
    return bool(_RULE.match(clause) or (here and (ruling or mood(clause) is Mood.INSTRUCTION)))


def mood(clause: str) -> Mood:
    """Takes a clause without its opening."""
    text = expand(clause)
    lead_in = _LEAD_IN.match(text)
    main = text[lead_in.end() :] if lead_in else text
    asked = text.rstrip("\"')!. ").endswith(("?", "？", "؟")) or text.startswith("¿")
    commands = _IMPERATIVE.match(main) and not _QUESTION.match(main)
    directed = commands or _ASKS_YOU.match(main)
    polite = pattern(r"(?:can|could|would) you (?:please )?").match(main)
    rule = _LAYS_DOWN.match(main, polite.end() if polite else 0)
    habit = lead_in and pattern(
        r"from now|going forward|(?:when|if) i (?:ask|say|paste|send|give|share|write|mention)|whenever you"
    ).match(text)
    standing = rule or (directed and _STANDING.search(text)) or (habit and not asked)
    if (
        standing
        and not for_once(text)
        and not (asked and (not polite or " this " in text))
        and not _tells_about(main, polite is not None)
    ):
        return Mood.INSTRUCTION
    if _SUPPOSES.match(text) or (_UNREAL.search(text) and not directed):
        return Mood.HYPOTHETICAL
    if directed or rule or pattern(r"(?:just |only )?(?:for (?:today|now|this one)|this (?:time|once))\b").match(text):
        return Mood.REQUEST
    return Mood.QUESTION if asked or _QUESTION.match(text) else Mood.STATEMENT


def _tells_about(request: str, polite: bool) -> bool:
    """Whether "always" and the like belong to the thing asked about, as in "find out why it always fails"."""
    about = pattern(r"\b(?:why|how|what|that|which|where|so|because|since|if|whether|help|i have|it)\b").search(request)
    marker = _STANDING.search(request)
    lasting = pattern(r"from now on|going forward|in future|make sure|ensure|remember").search(request)
    return bool(about and marker and about.start() < marker.end() - 4 and (polite or not lasting))
