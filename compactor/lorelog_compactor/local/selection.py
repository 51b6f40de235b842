"""Which pieces to keep. That depends on the kind of conversation as well as on their worth."""

from collections.abc import Mapping, Sequence

from lorelog_common.language.words import pattern
from lorelog_compactor.extractor import Conversation, Turn
from lorelog_compactor.local.pieces import Piece
from lorelog_compactor.local.worth import Worth

Scores = Mapping[Piece, Worth]

ENOUGH = 0.5
"""The score that keeps a piece on its own merits."""
SHARE = 0.62
"""Talk between people has no task chatter to keep out. Its bar is lowered for as long as no more than this is kept."""

_DETAIL = 0.14
_APART = 0.35
_LOWER_BARS = (0.14, 0.16, 0.18, 0.2, 0.22, 0.24, 0.27, 0.3, 0.34, 0.39, ENOUGH)
_DANGLING = pattern(
    r"^(?:it|that|this|there)(?:['’]s| is| was) (?!an? |my |our )|^(?:\S+ ){1,5}(?:it|this(?= *[.,]| one| idea)|his"
    r"|her)\b"
)
_REMARK = 11
"""Words. A piece with no more than these is too slight to be kept only for being specific."""


def among_people(turns: Sequence[Turn]) -> bool:
    return all(turn.role == "user" for turn in turns) and len({turn.speaker for turn in turns}) > 1


def chosen(conversation: Conversation, scores: Sequence[Scores]) -> list[list[Piece]]:
    """The pieces to keep of each turn, given the worth of its pieces in order."""
    if among_people(conversation.turns):
        return _of_talk(conversation.turns, scores)
    return [_of_task(scored) if conversation.acted else _of_chat(scored) for scored in scores]


def holds_something(pieces: Sequence[Piece], scores: Scores) -> bool:
    """Whether a statement is more than details that were parted from what they are details of."""
    return any(max(scores[piece].telling, scores[piece].durable) >= _APART or _gives_figure(piece) for piece in pieces)


def _gives_figure(piece: Piece) -> bool:
    return any(letter.isdigit() for fact in piece.facts for letter in fact.value)


def _of_task(scores: Scores) -> list[Piece]:
    """The agent used tools, so the task has an episode of its own, and its details need no second memory."""
    kept: list[Piece] = []
    for piece, worth in scores.items():
        follows = bool(kept) and piece.sentence - kept[-1].sentence <= 1
        understood = follows or piece.instruction or piece.certain or not _DANGLING.search(piece.text)
        if worth.durable >= ENOUGH and understood:
            kept.append(piece)
    return kept


def _of_chat(scores: Scores) -> list[Piece]:
    def stands(piece: Piece, worth: Worth) -> bool:
        if _gives_figure(piece):
            return True
        slight = len(piece.text.split()) <= _REMARK
        return max(worth.durable, (worth.telling + worth.durable) / 2 if slight else worth.telling) >= ENOUGH

    near = _around([piece for piece, worth in scores.items() if stands(piece, worth)])
    return [
        piece
        for piece, worth in scores.items()
        if piece.sentence in near and (piece.asks or max(worth.telling, worth.durable) >= _DETAIL)
    ]


def _of_talk(turns: Sequence[Turn], scores: Sequence[Scores]) -> list[list[Piece]]:
    room = SHARE * sum(len(turn.text) for turn in turns if turn.quotable)
    answers = [False, *("?" in turn.text for turn in turns[:-1])]
    for bar in _LOWER_BARS:
        kept = []
        for scored, answer in zip(scores, answers, strict=True):
            # An answer to another person's question tells more than its own words show.
            near = _around([piece for piece, worth in scored.items() if worth.telling >= (bar / 2 if answer else bar)])
            kept.append(
                [piece for piece, worth in scored.items() if piece.sentence in near and worth.telling >= bar / 2]
            )
        if sum(len(piece.text) for pieces in kept for piece in pieces) <= room:
            break
    return kept


def _around(anchors: Sequence[Piece]) -> set[int]:
    """The sentences near enough to these pieces to be their detail."""
    return {piece.sentence + step for piece in anchors for step in range(-2, 3)}
