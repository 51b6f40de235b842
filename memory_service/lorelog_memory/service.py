"""The memory service."""

from lorelog.v1.memory_pb2 import AwaitRangeRequest, AwaitRangeResponse
from lorelog_common.caller import Caller, Verb
from lorelog_memory import access
from lorelog_memory.intake import Intake
from lorelog_memory.parts import Parts
from lorelog_memory.rpcs.admin import Admin
from lorelog_memory.rpcs.forgetting import Forgetting
from lorelog_memory.rpcs.reading import Reading
from lorelog_memory.rpcs.storing import Storing
from lorelog_memory.rpcs.writing import Writing
from lorelog_memory.settings import RetentionSettings
from lorelog_memory.store.ranking import Vectors
from lorelog_memory.sweeper import Sweeper


class MemoryService(Reading, Writing, Forgetting, Storing, Admin):
    def __init__(self, parts: Parts, retention: RetentionSettings) -> None:
        self.parts = parts
        self.vectors = Vectors(parts.finder.embed)
        self.intake = Intake(parts)
        self.sweeper = Sweeper(parts, retention)

    def ready(self) -> bool:
        return self.parts.record.ready()

    async def await_range(self, request: AwaitRangeRequest, caller: Caller) -> AwaitRangeResponse:
        scope = access.of_user(caller, Verb.RECALL, self.parts.limits, request.user)
        return await self.intake.await_range(scope, request)
