"""Writes requests that each provider accepts, from stored messages of any format."""

from lorelog.errors import InvalidInputError
from lorelog.formats.shapes.anthropic import Anthropic
from lorelog.formats.shapes.base import Read, Shape
from lorelog.formats.shapes.chat import Chat
from lorelog.formats.shapes.gemini import Gemini
from lorelog.formats.shapes.responses import Responses

__all__ = ["Read", "Shape", "shape_of"]

_SHAPES = {shape.format: shape for shape in (Chat(), Responses(), Anthropic(), Gemini())}


def shape_of(format: str) -> Shape:
    if format not in _SHAPES:
        raise InvalidInputError(f"a context's format must be one of {', '.join(_SHAPES)}, not {format!r}")
    return _SHAPES[format]
