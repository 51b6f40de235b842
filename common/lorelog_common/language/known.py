"""The little that the rules know of the world: which things are alternatives to each other."""

from lorelog_common.language.words import pattern, third_person, wordset


def _by_member(kinds: dict[str, str]) -> dict[str, str]:
    return {member: kind for kind, members in kinds.items() for member in members.split()}


TOOLS = _by_member(
    {
        "editor": "vim neovim emacs vscode intellij pycharm sublime zed helix cursor",
        "javascript package manager": "npm pnpm yarn bun",
        "python package manager": "pip poetry uv pipenv conda pdm",
        "javascript test runner": "jest vitest mocha jasmine",
        "python test runner": "pytest unittest",
        "python formatter": "black ruff yapf",
        "bundler": "webpack vite rollup esbuild",
        "database": "postgres postgresql mysql mariadb sqlite mongodb mongo dynamodb cockroachdb",
        "cloud": "aws gcp azure heroku vercel netlify hetzner digitalocean",
        "ci": "githubactions gitlabci jenkins circleci travis buildkite",
        "code host": "github gitlab bitbucket",
        "tracker": "jira trello asana",
        "operating system": "windows macos mac linux ubuntu fedora debian",
        "phone": "iphone android",
        "shell": "bash zsh",
        "browser": "chrome firefox safari",
        "front end": "react vue angular svelte",
        "web framework": "django flask fastapi rails",
        "programming language": "python node java go rust typescript javascript kotlin swift ruby",
        "music service": "spotify tidal deezer",
        "infrastructure": "kubernetes terraform docker kafka redis graphql slack zoom notion figma",
    }
)
"""A switch to one of these ends the use of the others of its kind, except for "infrastructure"."""

PETS = "dog|cat|puppy|kitten|hamster|rabbit|bunny|parrot|budgie|bird|goldfish|fish|horse|guinea pig|tortoise|ferret"

LANGUAGES = (
    "english|german|french|spanish|portuguese|italian|dutch|polish|russian|japanese|chinese|mandarin|korean|arabic"
    "|hindi|turkish|swedish|greek|ukrainian"
)

CHOICES = [
    (attribute, pattern(source))
    for attribute, source in (
        ("seat", r"\b(aisle|window|middle)(?: seats?| ones?|$)"),
        ("cabin", r"\b(premium economy|economy|business(?= class)|first(?= class))(?: class)?$"),
        ("indentation", r"\b(tabs|(?:\w+[- ])?spaces?)(?: (?:for |to )?indent\w*|$)"),
        ("quotes", r"\b(single|double) quotes"),
        ("theme", r"\b(dark|light) (?:mode|theme)s?"),
        ("units", r"\b(metric|imperial)(?: units| system| measurements|$)"),
        ("temperature scale", r"\b(celsius|fahrenheit)"),
        ("clock", r"\b(12|24)[- ]hour(?: \w+)?"),
        ("reply language", rf"\b(?:answer|repl|respon|write|speak|talk)\w*(?: to me)? in ((?:\w+ )?(?:{LANGUAGES}))"),
        ("reply language", rf"\b(?:(?:go|switch)(?: back)? to|stick to) ({LANGUAGES})$"),
        ("reply length", r"\b(short|brief|concise|long|detailed)(?:er)?(?:,? \w+)? (?:answers|replies|responses)"),
        ("reply length", r"\b(?:answers|replies|responses) (short|brief|concise|long|detailed)"),
        (
            "contact",
            r"\b(?:contact|reach|notif)\w*(?: me)? (?:by|via|on|through) (e-?mail|phone|text|sms|slack|whatsapp)",
        ),
        ("tone", r"\b(formal|informal|casual) (?:tone|style|language)"),
        ("currency", r"\b(?:prices|amounts|costs|totals) in (dollars|euros|pounds|yen|rupees|usd|eur|gbp)"),
        ("meeting time", r"\b(morning|afternoon|evening) meetings"),
        ("meeting time", r"\bmeetings in the (morning|afternoon|evening)s?"),
    )
]
"""Preferences in which choosing one option gives up the others."""

RIVALS = [
    wordset(rivals)
    for rivals in ("tea coffee", "train plane flying bus driving", "email call text slack", "morning afternoon evening")
]
"""One can like all of a set, but "I prefer this one now" withdraws the others."""

SAME_CHOICE = {"brief": "short", "concise": "short", "long": "detailed", "sms": "text", "e-mail": "email"}

ONE_AT_A_TIME = wordset(
    "name surname nickname username handle email address number phone birthday age timezone zone pronoun title role "
    "job employer manager boss landlord doctor dentist therapist wife husband spouse partner girlfriend boyfriend id "
    "code postcode zip plan tier status size type airport city hometown office editor laptop car bank major branch "
    "region database language currency lead locker desk seat url port version color colour day time date budget "
    "deadline salary rent timeout limit quota"
)
"""Nouns of which "my …" names one thing, so that a new one replaces the old."""

WORD_VALUED = wordset("name nickname username major editor title role pronoun database branch timezone")
"""Those of them whose value may be an ordinary word."""

DESCRIBES = pattern(
    r"(?:very|too|so|quite|pretty|a bit|kind of|hard|easy|long|short|slow|fast|down|up|off|broken|wrong|right|fine|good"
    r"|bad|great|big|huge|small|empty|full|old|new|different|weird|common|unusual|missing|\w+(?:ed|ful|ble|ous))\b"
    r"|\w+ing (?:up|down|out|me|an?|the|\w+ly)\b|(?:crash|fail|runn|work|hang|grow|freez)ing\b"
)
"""Words that say how a thing is, and not which it is."""

PEOPLE = wordset("manager landlord doctor dentist therapist wife husband spouse partner girlfriend boyfriend lead")
"""Those of `ONE_AT_A_TIME` that are told by a person's name."""

NATIONALITIES = rf"{LANGUAGES}|american|british|irish|scottish|canadian|australian|indian|mexican|brazilian|swiss"

JOBS = (
    "engineer|developer|programmer|designer|manager|analyst|scientist|researcher|teacher|professor|student|nurse"
    "|doctor|lawyer|accountant|architect|consultant|writer|editor|chef|cook|driver|director|lead|founder|cto|ceo|intern"
    "|artist|pharmacist|dentist|therapist|electrician|plumber|mechanic|journalist|photographer|librarian|pilot|officer"
    "|assistant|administrator|technician|barista|cashier|paramedic|vet|recruiter|translator|owner|freelancer|musician"
    "|carpenter|rep|representative|specialist|coordinator|strategist|marketer|waiter|waitress|receptionist|surgeon"
    "|lecturer"
)

_HABITS = wordset(
    "attend bake bike build buy climb coach collect commute cook cycle dance deploy do drink drive earn eat fly follow "
    "go host keep knit lead learn listen live maintain manage meditate meet mentor own paint pay play practice read "
    "release rent ride run sell send ship shop sing sleep smoke speak study subscribe support swim take teach train "
    "exercise jog practise travel use vape volunteer wake walk watch wear work write"
)
VERBS = {
    form: verb
    for verb in sorted(_HABITS)
    for form in (verb, third_person(verb), f"{verb}ing", f"{verb.removesuffix('e')}ing", f"{verb}{verb[-1]}ing")
}
"""The plain form of each verb that can name a habit."""

FIGURE = pattern(r"[$€£]?\d\S*|\S+@\S+|(?:mon|tues|wednes|thurs|fri|satur|sun)day|once|twice")
