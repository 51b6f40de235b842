"""Hides secrets in text, by their known shapes and by the words that introduce them.

Every pattern starts at a literal or a word's edge and never rescans a long run, so time grows with the text's length.
"""

import re

MASK = "[secret]"

_EDGE = r"(?<![A-Za-z0-9_-])"
_SHAPES = re.compile(
    "|".join(
        (
            r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----(?s:.*?)(?:-----END [A-Z ]{1,44}-----|\Z)",
            _EDGE + r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",  # a JSON Web Token
            _EDGE + r"(?:sk|rk|gsk|xai|pplx|tvly)[-_](?=[\w-]{0,80}(?:[\dA-Z]|[a-z]{16}))[\w-]{16,}+",  # LLMs, Stripe
            _EDGE + r"(?:gh[pousr]_|github_pat_|glpat-|whsec_|dckr_pat_|dop_v1_|shp(?:at|ss)_|ya29\.)[\w-]{16,}+",
            _EDGE + r"(?:hf|npm)_[A-Za-z0-9]{24,}+",
            _EDGE + r"(?:xox[abeprs]|xapp)-[\w-]{10,}+",  # Slack
            _EDGE + r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
            _EDGE + r"(?:AIza|pypi-AgE)[\w-]{30,}+",  # Google, PyPI
            _EDGE + r"SG\.[\w-]{16,}+\.[\w-]{16,}+",  # SendGrid
            r"(?<=hooks\.slack\.com/services/)[\w/]{20,}+",
            r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])",  # a US social security number
        )
    )
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,128}:)[^\s/]{1,256}(?=@)")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:(?:[ -]?\d{4}){3}|[ -]?\d{6}[ -]?\d{5})(?![\w-])")
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{32,}+")
_VALUE = r"""(?P<value>"[^"\n]{1,256}"|'[^'\n]{1,256}'|`[^`\n]{1,256}`|[^\s"'`]++)"""
_INTRODUCED = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code|wort)|contraseña|mot de passe|\bpwd)"
    r"|(?P<digits>\b(?:pin(?: code| number)?|cvv|cvc|security code))"
    r"|secret|token|credentials?|bearer|authorization: basic|(?:api|access|secret|private|license|signing)[ _-]?key"
    r"|(?<=[ _])key)"
    r"""\b["']?(?P<link>[ \t]{0,8}(?:=>|:=|[:=])[ \t]{0,8}"""
    r"|(?: (?:for|to|of|on|at)(?: [\w.'@-]{1,40}){1,4}?)?"
    r"(?:(?: (?:is|was|ist|es|est)(?: now| still)?| to):?|:|['’]s) | )"
    rf"(?={_VALUE})",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"[$<{\[(*%]|[\w.]{1,64}[(\[]|\w{1,10}://|~?/\w{1,32}/|(?:str|string|none|null|true|false)$", re.I
)
_DESCRIBES = re.compile(
    r"(?:\w+(?:ed|ing|ly)|a|an|the|in|on|at|for|not|no|too|so|very|my|our|your|what|now|still|also|just|only|always"
    r"|never|kept|set|sent|wrong|incorrect|correct|invalid|valid|weak|strong|long|short|empty|blank|optional|fine"
    r"|different|same|safe|secure|hard|easy|about|something|[\w']+n't)",
    re.IGNORECASE,
)


def mask(text: str) -> str:
    """Replaces each secret with `MASK`. Masking twice is the same as masking once."""
    text = _SHAPES.sub(MASK, text)
    text = _URL_PASSWORD.sub(rf"\1{MASK}", text)
    text = _CARD.sub(lambda card: MASK if _passes_luhn(card[0]) else card[0], text)
    text = _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)
    kept, done = [], 0
    position = 0
    while found := _INTRODUCED.search(text, position):
        position = found.end()
        value = found["value"]
        quoted = value[0] in "\"'`"
        value = value[1:-1] if quoted else value.rstrip(".,;:)}")
        if _is_secret(found, value, quoted):
            kept += [text[done : position + quoted], MASK]
            done = position = position + quoted + len(value)
        elif len(value) > 64:
            position += len(value) - 32
    return "".join(kept) + text[done:]


def _is_secret(found: re.Match[str], value: str, quoted: bool) -> bool:
    if not value or _PLACEHOLDER.match(value):
        return False
    if found["digits"]:
        return value.isdigit() and 3 <= len(value) <= 12
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if found["password"]:
        if found["link"] == " " or found["link"].endswith(" to "):
            return quoted or mixed
        return quoted or not _DESCRIBES.fullmatch(value.rstrip("!?"))
    if found[0].lower().startswith("key"):  # most keys are not secret
        return mixed and len(value) >= 20 and " " not in value
    if "=" in found["link"]:
        return len(value) >= 8 and (quoted or mixed or found[0].isupper())
    return " " not in value and (len(value) >= 24 or (mixed and len(value) >= 8))


def _looks_random(word: str) -> bool:
    """Hashes are in one case, and names have few digits."""
    return word != word.lower() and word != word.upper() and len(re.findall(r"\d+", word[:128])) >= 3


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
