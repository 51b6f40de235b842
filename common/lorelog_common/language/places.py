"""Whether a name is that of a place, which is what tells "we moved to Nantes" from "we moved to Supabase"."""

from lorelog_common.language import known
from lorelog_common.language.words import pattern, wordset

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
_LIKE_A_PRODUCT = pattern(r".*(?:\d|ology$|\.(?:js|io|com|net)\b|(?-i:(?<!Mc)(?<!Mac)(?<=[a-z])[A-Z]))")


def may_be_place(name: str) -> bool:
    first = name.lower().split()[0]
    return first not in known.TOOLS and first not in known.NO_PLACES and not _LIKE_A_PRODUCT.match(name)


def is_place(name: str) -> bool:
    words = name.lower().split()
    return words[0] in _TOWNS or words[-1] in known.REGIONS or bool(_LIKE_A_PLACE.match(name))
