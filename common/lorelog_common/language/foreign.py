"""Text that is not English. It is kept as it was written, and a few of the commonest facts get their attribute."""

import re

from lorelog_common.language.facts import Fact, normal, withdrawn
from lorelog_common.language.words import pattern, wordset

_ENGLISH = wordset(
    "i my the is are was and to of it you that this with for have we our not please what how can be at on from use"
)
_OTHER = wordset(
    "ich bin habe mein meine meinen und nicht ist der das ein eine mit bitte wir auf nach wohne mag immer danke für "
    "kein keine du mir sehr je suis mon mes et pas est le les une avec nous dans pour ne moi merci vous toujours "
    "habite ai à yo soy mi mis y el los las una con por para que tengo vivo gusta gustan estoy es siempre gracias en "
    "muy hola la de eu sou meu minha não um uma em com moro gosto tenho obrigado obrigada sempre io sono mio ho di il "
    "che non piace grazie abito ik mijn niet een het woon heb van jag är och inte att jestem mam nie się jest w ben "
    "bir ve saya tôi"
)
_GREETING = pattern(
    r"\b(?:hallo|guten \w+|danke\w*|vielen dank|tschüss|bis \w+|alles klar|bonjour|bonsoir|salut|merci|beaucoup"
    r"|d'accord|au revoir|hola|buen[oa]s \w+|gracias|muchas|adiós|hasta \w+|vale|olá|obrigad[oa]|bom dia|ciao|grazie"
    r"|mille|bedankt|привет|спасибо|большое|пока|здравствуйте|хорошо|ok|super|perfect[oa]?|perfekt|parfait|sehr gut"
    r"|muy bien|très bien|für (?:deine|die|ihre) hilfe|por (?:tu|su|la) ayuda|pour (?:ton|votre) aide)\b"
    r"|こんにちは|こんばんは|おはよう|ありがとう|ございま(?:す|した)|どうも|よろしく\w*|わかりました"
    r"|你好|您好|谢谢你?|好的|再见|안녕하세요|감사합니다|شكرا|مرحبا"
)
_REQUEST = pattern(
    r"^(?:bitte|kannst du|können sie|schreib\w*|zeig\w*|erklär\w*|übersetze|mach|peux-tu|pouvez-vous|écris|montre"
    r"|traduis|explique|por favor|puedes|escribe|dime|muestra\w*|traduce|explica\w*|ayúdame|escreva|scrivi|напиши"
    r"|покажи|переведи|wenn ich|si (?:j'|je |yo |tuviera|fuera)|если бы)"
    r"|^(?:请|帮我|如果|もし)|(?:ください|ですか|ますか|吗|주세요)\W*$"
)
_STANDING = pattern(
    r"\b(?:immer|niemals|nie|ab jetzt|toujours|jamais|désormais|siempre|nunca|sempre|altijd|всегда|никогда)\b|总是|以后"
    r"|いつも|常に|항상"
)
_LIKES = pattern(
    r"\b(?:mag|liebe|hasse|bevorzuge|lieber|gerne?|aime|adore|préfère|déteste|gustan?|encantan?|prefiero|odio|gosto"
    r"|adoro|prefiro|odeio|piace|piacciono|preferisco|hou van|люблю|нравится|предпочитаю|ненавижу)\b"
    r"|喜欢|讨厌|好き|嫌い|좋아|싫어"
)
_PLACE = r"((?-i:[A-ZÀ-ÞА-Я])[\w-]+(?: (?-i:[A-ZÀ-ÞА-Я])[\w-]+)?)"
_NOW = r"(?:(?:jetzt|nun|seit \w+|maintenant|désormais|ahora|agora|ora|nu|теперь|nicht mehr|plus) )?"
_ATTRIBUTES = [
    (attribute, pattern(source))
    for attribute, source in (
        (
            "residence",
            rf"\b(?:wohne|lebe|habite|vis|vivo|moro|abito|woon|живу) (?:ich )?{_NOW}(?:in|à|en|em|a|в) {_PLACE}",
        ),
        ("residence", rf"\bich\b.*\bnach {_PLACE} (?:um)?gezogen"),
        (
            "residence",
            rf"\b(?:ai déménagé à|me mudé a|me he mudado a|me mudei para|mudei-me para|sono trasferit[oa] a) {_PLACE}",
        ),
        ("residence", r"我(?:现在)?(?:住在|搬到了?)(\w{2,6}?)了?(?:\W|$)"),
        ("residence", r"^(?:私は|今は)?(\w{2,6}?)に(?:住んでいます|引っ越しました)"),
        ("employer", rf"\b(?:arbeite|travaille|trabajo|trabalho) (?:ich )?{_NOW}(?:bei|chez|para|na) {_PLACE}"),
        ("name", rf"\b(?:ich heiße|mein name ist|je m'appelle|me llamo|meu nome é|mi chiamo|меня зовут) {_PLACE}"),
    )
]
_NEGATED = pattern(r"\b(?:nicht|ne|n'\w+|no|não|non|niet|не)\b")


def is_foreign(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.lower())
    english = sum(word in _ENGLISH for word in words)
    other = sum(word in _OTHER or max(word) > "ɏ" for word in words)
    accented = sum(not word.isascii() for word in words)
    return other + accented / 2 > english and (other + accented > 1 or other * 3 >= len(words))


def is_worth_keeping(text: str) -> bool:
    """Whether a statement is more than a greeting or a one-off request."""
    rest = _GREETING.sub("", text)
    size = sum(2.5 if letter >= "\u3040" else 1 for letter in rest if letter.isalnum())
    return size >= 11 and (not _REQUEST.search(rest.strip(" ,!¡")) or bool(_STANDING.search(text)))


def is_preference(text: str) -> bool:
    return bool(_LIKES.search(text) or _STANDING.search(text))


def facts(text: str) -> list[Fact]:
    if pattern(r" (?:und|et|y|e|и) ").search(text):  # Replacing the one fact would retire the other too.
        return []
    for attribute, form in _ATTRIBUTES:
        if found := form.search(text):
            negated = _NEGATED.search(text, 0, found.end())
            return [withdrawn(attribute, found[1]) if negated else Fact(attribute, normal(found[1]), True)]
    return []
