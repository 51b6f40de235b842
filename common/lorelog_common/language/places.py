"""Whether a name is that of a place, which is what tells "I moved to Nantes" from "I moved to Fastmail".

No list holds every town or every product. So a name may be a place unless it is known as something else, is coined as
products are, or its clause shows what it is.
"""

import re

from lorelog_common.language.known import TOOLS
from lorelog_common.language.words import KIN, pattern, singular, wordset

_REGIONS = wordset(
    "africa america argentina asia australia austria belgium brazil britain california canada chile china colombia "
    "denmark egypt england europe finland florida france germany greece india indonesia ireland israel italy japan "
    "kenya korea mexico netherlands nigeria norway ohio ontario oregon pakistan peru philippines poland portugal "
    "romania russia scotland spain states sweden switzerland texas thailand turkey uk ukraine us usa vietnam wales "
    "zealand"
)
"""Living in one of these does not contradict living in a town."""

_TOWNS = wordset(
    "aarhus accra adelaide amsterdam ankara antwerp athens atlanta auckland austin baltimore bangalore bangkok "
    "barcelona basel bath beijing belfast belgrade bengaluru bergen berkeley berlin bern bilbao bogota boise bologna "
    "bonn bordeaux boulder bratislava bremen brisbane bristol brno brooklyn brussels bucharest budapest buenos "
    "buffalo cairo calgary canberra cape cardiff charlotte chennai chicago cincinnati cologne columbus copenhagen "
    "cork dallas delhi denver detroit doha dresden dubai dublin dundee eindhoven essex exeter florence galway gdansk "
    "geneva ghent glasgow graz guadalajara halifax hanoi hanover helsinki hong honolulu hull hyderabad innsbruck "
    "istanbul jakarta jerusalem karachi kent kolkata krakow kuala kyiv kyoto lagos lahore lausanne leeds leiden "
    "leipzig lille lima linz lisbon liverpool ljubljana london lyon madison madrid malaga malmo manila marseille "
    "medellin melbourne memphis miami milan milwaukee montreal moscow mumbai munich nairobi nantes naples newcastle "
    "nice norwich omaha orlando osaka oslo ottawa paris perth philadelphia phoenix porto prague pune quebec queens "
    "raleigh reading reykjavik riga rio riyadh rome rotterdam sacramento santiago seattle seoul seville shanghai "
    "shenzhen singapore sofia stockholm stuttgart surrey swansea sydney taipei tallinn tampa tel tokyo toronto "
    "toulouse tucson tulsa turin utrecht valencia vancouver venice vienna vilnius warsaw winnipeg york zagreb zurich "
    "alabama alaska arizona carolina colorado georgia hawaii idaho illinois indiana iowa kansas kentucky maine "
    "massachusetts michigan minnesota missouri montana nevada pennsylvania tennessee utah vermont virginia wisconsin"
)
_LIKE_A_PLACE = pattern(
    r"(?:san|santa|sao|são|los|las|st|saint|new|north|south|east|west|fort|port|lake|mount)\b"
    r"|.*(?:\w\w(?:ton|ville|burgh?|bourg|borough|bury|ford|furt|field|ham|mouth|[cs]ester|chester|land|wood|dale|polis"
    r"|dorf|heim|stadt|abad|pur|shire)|bridge|town| (?:city|beach|springs|falls|valley|bay|county|coast))$"
)
_LANDMARKS = wordset(
    "bay beach canyon city coast county cove creek fall grove harbor harbour height hill island lake mountain park "
    "point ridge river rock spring valley village"
)

_POSITIONS = wordset(
    "marketing sales finance engineering product design support operations ops hr legal management research security "
    "platform accounting analytics compliance infrastructure logistics payroll procurement recruiting economy business "
    "premium pro basic plus gold silver platinum enterprise row seat room gate level phase step chapter stage plan "
    "terminal building floor ward desk table section lane"
)
"""Departments, tariffs and parts of a building."""
_BRANDS = wordset(
    "adobe amazon ansible apple bitwarden bluesky canva chatgpt cloudflare comcast confluence copilot datadog dell "
    "discord duolingo excel garmin gemini gmail google grafana hulu kindle lenovo linear mastodon microsoft monzo "
    "netflix nginx obsidian okta outlook proton revolut salesforce samsung sentry sheets shopify signal snowflake "
    "strava stripe tailwind teams telegram thunderbird todoist venmo verizon vodafone whatsapp wix word "
    "wordpress xero yahoo zoho"
)
_LIKE_A_PRODUCT = pattern(
    r"(?:web(?!ster|er|b)|cyber|micro(?!n)|smart|data)[a-z]{3}"
    r"|.*(?:\d|\.(?:js|io|com|net)\b|(?-i:(?<!Mc|De|Du|La|Le)(?<!Mac)(?<=[a-z])[A-Z]))"
    r"|.*\w\w(?:mail|notes?|books?|base|hub|lab|cloud|soft|(?<!dela)ware|sync|box|chat|pay|desk|flow|stack|(?<!cy)press"
    r"|script|space|pass|vault|(?<!s)table|phone|coin|link|docs|db|ify|ology|iatry|iatrics|graphy)$"
    r"|.+ (?:mail|mobile|wireless|energy|insurance|music|studio|linux|os|office|suite|pro|plus|premium)$"
)
_FOR_A_USE = pattern(
    r" (?:(?:for|as) (?:(?:an?|all|my|our|the) )*(?:\w+ )?(?:e-?mail|notes?|note-taking|tasks|code|calendar|passwords"
    r"|backups?|hosting|storage|banking|billing|broadband|messaging|streaming|app|site|api|backend|frontend|browser"
    r"|editor|provider)(?! (?:job|role|position|career|course|degree))"
    r"|on (?:all )?(?:my|our|the) (?:\w+ )?(?:laptop|desktop|computer|machine|pc|phone|tablet|server)s?)\b"
)
_WITH_A_HOUSEHOLD = pattern(rf" with (?:my|our|the) (?:\w+ )?(?:family|(?!boss|manager|colleague|coworker)(?:{KIN}))\b")
_WITHIN = pattern(r", (?:(?:new|north|south|west) )?(\w+)(?:$|[ ,])")
_FROM = r" from (?:the )?([A-ZÀ-Þ][\w.-]*(?: [A-ZÀ-Þ][\w.-]*)*)"


def is_region(name: str) -> bool:
    return name.lower().split()[-1] in _REGIONS


def may_be_place(name: str, clause: str) -> bool:
    if _is_located(name, clause):
        return True
    origin = _origin(name, clause)
    other_use = _FOR_A_USE.match(_after(name, clause)) or (origin and _names_a_thing(origin))
    return not _names_a_thing(name) and (_is_listed(name) or not other_use)


def is_place(name: str, clause: str) -> bool:
    """Whether there is a sign that it is one. A move of "we" needs that, since teams move to new tools."""
    named = any(_is_listed(each) or _LIKE_A_PLACE.match(each) for each in (name, _origin(name, clause)) if each)
    return named or _is_located(name, clause) or bool(_WITH_A_HOUSEHOLD.match(_after(name, clause)))


def _after(name: str, clause: str) -> str:
    return clause.rpartition(name)[2]


def _origin(name: str, clause: str) -> str:
    """What the move was from, or ""."""
    found = re.match(_FROM, _after(name, clause)) or re.search(rf"{_FROM} to (?:the )?$", clause.rpartition(name)[0])
    return found[1] if found else ""


def _is_listed(name: str) -> bool:
    return name.lower().split()[0] in _TOWNS or is_region(name)


def _is_located(name: str, clause: str) -> bool:
    """As in "Enterprise, Alabama" and "Apple Valley"."""
    within = _WITHIN.match(_after(name, clause))
    return bool(within and _is_listed(within[1])) or singular(name.lower().partition(" ")[2]) in _LANDMARKS


def _names_a_thing(name: str) -> bool:
    first = name.lower().split()[0]
    return first in TOOLS or first in _POSITIONS or first in _BRANDS or bool(_LIKE_A_PRODUCT.match(name))
