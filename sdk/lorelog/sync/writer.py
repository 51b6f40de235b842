"""The sync twin of `lorelog.aio.writer`."""

from lorelog.aio import writer as aio
from lorelog.sync.bridge import blocking


class Writer:
    append = blocking(aio.Writer.append)
    extend = blocking(aio.Writer.extend)
    set = blocking(aio.Writer.set)
    unset = blocking(aio.Writer.unset)
    checkpoint = blocking(aio.Writer.checkpoint)
    rollback = blocking(aio.Writer.rollback)
