"""The sync twin of `lorelog.aio.context`."""

from lorelog.aio import context as aio
from lorelog.sync.bridge import blocking
from lorelog.sync.writer import Writer


class ContextCalls(Writer):
    context = blocking(aio.ContextCalls.context)
    resume = blocking(aio.ContextCalls.resume)
    pending_calls = blocking(aio.ContextCalls.pending_calls)
    has_new_input = blocking(aio.ContextCalls.has_new_input)
    tool_result = blocking(aio.ContextCalls.tool_result)
    summarize = blocking(aio.ContextCalls.summarize)
