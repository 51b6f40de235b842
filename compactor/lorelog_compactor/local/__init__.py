"""The default extractor, which runs on the CPU and needs no key."""

from lorelog_compactor.local.extractor import LocalExtractor

__all__ = ["LocalExtractor"]
