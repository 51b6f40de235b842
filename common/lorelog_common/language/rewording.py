"""Other ways of saying what the attribute rules know. They are used to find a fact, and never as a memory's text."""

import re
from dataclasses import replace

from lorelog_common.language import known
from lorelog_common.language.said import Said
from lorelog_common.language.words import NUMBER, pattern

Table = list[tuple[re.Pattern[str], str, bool]]
"""How the words start, what to put in their place, and whether they tell of a change by themselves."""

_NAME = r"(?-i:[A-Z])\w+"
_HOME = r"(?:an?|our|my) (?:\w+ )?(?:house|flat|apartment|place|home|condo)"
_SUM = r"(?:about |around |up to )?([$€£]?\d[\d,.]*k?)"
_TOOL = "|".join(known.TOOLS)


def _table(*, states: dict[str, str], changes: dict[str, str]) -> Table:
    return [(pattern(source), usual, rows is changes) for rows in (changes, states) for source, usual in rows.items()]


CLAUSES = _table(
    states={
        r"(?:i|we) live at (?=\d+\w? \w)": "my address is ",
        rf"(?:i|we) pay {_SUM} (?:a month )?(?:in|for) rent\b": r"my rent is \1",
        r"(?:you can )?(?:reach|call|text) me (?:on|at) (?=\+?\d[\d -]{6})": "my phone number is ",
        r"(?:you can )?(?:reach|e-?mail|contact) me (?:on|at) (?=\S+@)": "my email is ",
        rf"there are ({NUMBER} \w+) (?:on|in) ((?:my|our) \w+)$": r"\2 has \1",
        rf"(?:i|we) bank with (?={_NAME})": "my bank is ",
        rf"({_NAME}(?: {_NAME})?) is where (?:i|we) live$": r"I live in \1",
        rf"i charge {_SUM} (?:an|per) hour$": r"my hourly rate is \1",
        rf"(?:i|we) report to (?={_NAME})": "my manager is ",
        r"([\w ]{3,30}) (?:is|are) not (?:my (?:thing|scene|cup of tea)|for me)$": r"I do not like \1",
        rf"({_NAME}) is not ((?:my|our) [\w ]{{2,30}})$": r"\2 is not \1",
        rf"(?:i|we) can (?:spend|afford|go up to|stretch to) (?=.*[$€£]){_SUM}$": r"my budget is \1",
    },
    changes={
        rf"({_NAME}) and i (?:have )?(?:broke up|broken up|split up|split|separated|ended things"
        r"|are not (?:together|dating))$": r"I broke up with \1",
        rf"({_NAME}) (?:has )?(?:let me go|laid me off|fired me|made me redundant)\b": r"I was fired by \1",
        r"(?:my \w+|i|we|they) (?:ha(?:s|ve) )?(?:upped|raised|increased|lowered|reduced|cut|changed) my ([\w -]{2,30})"
        r" to (\d[\d.]* ?(?:mg|mcg|ml|units))\b": r"I take \2 of \1",
        rf"(?:i|we) (?:have )?(?:bumped|upgraded|updated|downgraded|pinned|moved) ({_TOOL})(?: from \S+)?"
        r" to (?:version )?(?=v?\d)": r"I upgraded to \1 ",
        rf"(?:(?:my|our) (?:old )?({known.PETS})\b,? ?)?({_NAME})?,? ?(?:has )?(?:passed away|died)\b"
        r"(?<!^died).*": r"I do not have \1 \2",
        r"(?:my )?new (number|phone number|e-?mail|address)[:,] ": r"my \1 is ",
        r"(?!th)(\w+ \w+s) (?:work|suit) (?:me )?better(?: for me)?$": r"I prefer \1",
        r"(?:i|we) got an? (?:extension|raise|rise|discount), (?=the |my |our )": "",
        r"(?:i am|we are) (?:increasing|raising|lowering|reducing|cutting|changing|bumping|upping)"
        r" (?=(?:my|our) [\w ]{2,30} to [$€£]?\d\S*(?: (?:a|per) \w+)?$)": "I changed ",
        r"(?:i|we) (?:have )?(?:got|bought) a new (phone|car|laptop)[,:] (?=an? )": r"my \1 is ",
        rf"({known.LANGUAGES})(?: please| only)?$": r"answer in \1",
        r"no more ([\w -]{2,30}) for me$": r"I gave up \1",
        rf"my (?:contract|job|internship) (?:with|at) ({_NAME}) (?:has )?ended\b": r"I left my job at \1",
        rf"({_NAME}) is my ex$": r"I broke up with \1",
        rf"({_NAME}) (?:has )?(?:took|taken) over (?:from \w+ )?as (?:the |our )?([\w ]{{2,30}})$": r"our \2 is \1",
        rf"({_NAME}) (?:has )?replaced \w+ as ((?:my|our) [\w ]{{2,30}})$": r"\2 is \1",
        r"(?:\w+ ){0,2}was my last day at ": "I left my job at ",
        r"[\w ]{2,20} (?:is|are) (?:out|gone|history), (?=we |i )": "",
        rf"stop (?:answering|replying|writing) in \w+\W+(?:use )?({known.LANGUAGES})$": r"answer in \1",
    },
)
"""Of whole clauses."""

PREDICATES = _table(
    states={
        r"(?:am based out of|(?:have )?settled down in) ": "live in ",
        r"get up (?=at )": "wake up ",
        r"am in a relationship with ": "am dating ",
        rf"call ({_NAME}(?: {_NAME})?) home$": r"live in \1",
        r"(?:make|am making|am earning) (?=(?:about |around )?(?:[$€£]\d|\d+k\b))": "earn ",
        rf"am (?:on|running) (?=(?:{_TOOL})(?: v?\d|$))": "use ",
        r"(do not |used to |)go (swim|run|cycl|climb|danc|walk)[mn]?(ing)\b": r"\1\2\3",
        r"(?:follow|am following|eat) (?=an? [\w-]+ diet$)": "am on ",
        r"(?:have )?(?:come|came|grown|grew|learned|learnt|started) to (?=like|love|enjoy)": "",
        r"am (?:sick of|tired of|over(?= \D+s$)) (?=\w+(?: \w+)?$)": "do not like ",
    },
    changes={
        r"(?:packed up and|(?:had|managed|(?:have )?decided) to(?= (?:quit|cut out) )) ": "",
        r"(?:had|managed|(?:have )?decided) to (?:give up|stop) ": "gave up ",
        r"(?:have )?(?:stopped|ended) (?=(?:my|the) [\w-]+ diet$)": "quit ",
        rf"(?:have )?(?:retired|decommissioned|abandoned|removed|uninstalled) (?=(?:{_TOOL})$)": "ditched ",
        r"(?:have taken|start|am starting) (?=(?:an?|my) (?:new )?(?:job|role|position) (?:at|with) )": "got ",
        r"(?:have )?(?:transferred|been moved|got moved) to (?=the [\w ]{2,30} team$)": "moved to ",
        rf"(?:have )?(?:bought|rented|got|found) {_HOME} in (.{{2,30}}?) and (?:have )?moved(?: in)?$": r"moved to \1",
        rf"(?:have )?moved (?:(?:in)?to {_HOME}|in with (?:my )?\w+) in ": "moved to ",
        r"(?:have )?(?:moved|switched|moved on) to (?=an? (?:new )?(?:job|role|position) )": "got ",
        r"(?:have )?(?:(?:handed|put) in my notice|resigned|(?:was|been|got) (?:made redundant|let go))"
        r"(?: (?:at|from|by)( ))?": r"left my job at\1",
        r"(?:have )?(?:went|gone) (?:freelance|self-employed)$": "left my job",
        r"(?:(?:have been|was|got) (?:made|appointed|named|promoted to)|(?:have )?retrained as) ": "became ",
        r"(?:have )?(?:gone|went|switched|am) back to being ": "am ",
        r"(?:have )?(?:moved|migrated|switched) (?:off(?: of)?|away from(?= (?:using|"
        rf"{_TOOL})\b)) (?:using )?": "ditched ",
        r"(?:have )?(?:dropped out of |stopped (?=\w+ \w+ing$))": "quit ",
        r"(?:have )?(?:ended up (?:moving|relocating)|moved house and live(?= in)|emigrated) (?:to|in) ": "moved to ",
        r"(?:have )?(?:lost (?:all )?interest in|fallen out of love with|fell out of love with"
        r"|(?:got|grown|grew) (?:bored|tired|sick) (?:of|with)) ": "do not like ",
        r"(?:have )?(?:cut (?:down|back)|gone (?:down|up)|went (?:down|up)) to (?=\d+ (?:hours|days) a week$)": "work ",
        r"(?:have )?(?:sold|returned|scrapped|got rid of) (.{2,40}?) and (?:bought|got|leased) ": r"replaced \1 with ",
        r"(?:had to (?:rehome|sell|give away|put down)|(?:have )?(?:rehomed|scrapped|totall?ed|donated(?= my)))"
        r" ": "sold ",
        r"(?:have )?(?:unsubscribed from|ended(?= my \w+ (?:subscription|membership))) ": "cancelled ",
        r"(?:have )?(?:called|broke|broken) off (?:the|our|my) engagement$": "am not engaged",
        r"(?:(?:have )?(?:came|come) off|am (?:done|finished) with(?= (?!the |my |th)\w+$)) ": "quit ",
        r"(?:have )?(?:gave|given) (?:my|our|the) ([\w ]{2,30}?) away\b.*": r"gave away my \1",
        r"(?:have )?(?:gave up|given up|quit) being ": "stopped being ",
        r"(?:have )?accepted (?:an?|the) (?:job )?offer (?:from|at|with) (?=.* and (?:have )?started)": "work at ",
        rf"(?:have )?(?:hit|reached|passed|grown to|grew to) (?={NUMBER} (?:customers|users|employees|subscribers"
        r"|followers|members|clients)$)": "have ",
    },
)
"""Of what follows "I"."""


def reworded(said: Said, table: Table) -> Said:
    """Each row applies at most once, to what the rows before it left."""
    for source, usual, changed in table:
        if found := source.match(said.text):
            text = " ".join((found.expand(usual) + said.text[found.end() :]).split())
            said = replace(said, text=text, changed=said.changed or changed)
    return said
