"""Pure rules about what people write: sentences, dates, names, attributes and retractions."""

from lorelog_common.language.statements import describe

__all__ = ["describe"]
