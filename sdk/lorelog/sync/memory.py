"""The blocking twins of the memory calls."""

from lorelog.aio import memory as aio
from lorelog.aio import store as aio_store
from lorelog.sync.bridge import blocking


class Store:
    """Exact JSON values under a namespace and key."""

    def __init__(self, aio: aio_store.Store) -> None:
        self._aio = aio

    put = blocking(aio_store.Store.put)
    get = blocking(aio_store.Store.get)
    delete = blocking(aio_store.Store.delete)
    write = blocking(aio_store.Store.write)
    items = blocking(aio_store.Store.items)
    search = blocking(aio_store.Store.search)
    namespaces = blocking(aio_store.Store.namespaces)


class MemoryCalls:
    _aio: aio.MemoryCalls

    @property
    def store(self) -> Store:
        """Exact JSON values under a namespace and key."""
        return Store(self._aio.store)

    recall = blocking(aio.MemoryCalls.recall)
    remember = blocking(aio.MemoryCalls.remember)
    remember_all = blocking(aio.MemoryCalls.remember_all)
    memories = blocking(aio.MemoryCalls.memories)
    get_memory = blocking(aio.MemoryCalls.get_memory)
    memory_history = blocking(aio.MemoryCalls.memory_history)
    profile = blocking(aio.MemoryCalls.profile)
    skill = blocking(aio.MemoryCalls.skill)
    entities = blocking(aio.MemoryCalls.entities)
    correct = blocking(aio.MemoryCalls.correct)
    pin = blocking(aio.MemoryCalls.pin)
    promote = blocking(aio.MemoryCalls.promote)
    kept_types = blocking(aio.MemoryCalls.kept_types)
    keep_types = blocking(aio.MemoryCalls.keep_types)
    forget = blocking(aio.MemoryCalls.forget)
