"""The only code that knows providers' message shapes: OpenAI Chat and Responses, Anthropic, Gemini and LangChain."""

from lorelog.formats.reading import FORMATS, read
from lorelog.formats.replies import Stored, to_stored
from lorelog.formats.view import Call, Result, View
from lorelog.formats.writing import text_message, tool_result

__all__ = ["FORMATS", "Call", "Result", "Stored", "View", "read", "text_message", "to_stored", "tool_result"]
