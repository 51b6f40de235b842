"""What a client in another language sees."""

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from lorelog.transport import method_of
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.errors_pb2 import Error
from support.deployments import hosting

SESSIONS = "lorelog.v1.SessionService"


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    with (
        hosting(tmp_path_factory.mktemp("data"), ["session"]) as host,
        grpc.insecure_channel(host.address, [("grpc.max_receive_message_length", -1)]) as channel,
    ):
        call(channel, rpc.OpenSessionRequest(session_id="s"))
        yield channel


def call(channel, request):
    method = method_of(request)
    return channel.unary_unary(method.path, type(request).SerializeToString, method.response.FromString)(request)


def append(json, **fields):
    return rpc.AppendRequest(session_id="s", events=[pb.Event(json=json, message=pb.Message())], **fields)


def test_unary_calls_keep_the_bytes(channel):
    json = b'{ "b":1.50,\n"a": "\\u00e9" }'
    seq = call(channel, append(json)).seq
    assert call(channel, rpc.ReadEventsRequest(session_id="s", after=seq - 1)).events[0].json == json


def test_an_error_carries_a_stable_reason(channel):
    with pytest.raises(grpc.RpcError) as failure:
        call(channel, append(b"{}", expect=99))
    trailers = dict(failure.value.trailing_metadata())
    assert (failure.value.code(), trailers["lorelog-reason"]) == (grpc.StatusCode.ABORTED, "CONFLICT")
    assert Error.FromString(trailers["lorelog-error-bin"]).metadata["expected"] == "99"


@pytest.mark.parametrize(
    "json",
    [b"", b"{", b"[]", b"{},{}", b'{"a":NaN}', b'{"a":1e999}', b'{"a":"\xff"}', b"\xef\xbb\xbf{}", b"[" * 10**5],
    ids=lambda json: ascii(json[:12]),
)
def test_what_would_spoil_a_page_of_messages_is_refused(channel, json):
    with pytest.raises(grpc.RpcError) as failure:
        call(channel, append(json))
    assert dict(failure.value.trailing_metadata())["lorelog-reason"] in ("INVALID_INPUT", "LIMIT")


@pytest.mark.parametrize("body", ["created", "sealed", "hand_off", "note", "redaction", "erased", "run", "step"])
def test_a_writer_cannot_forge_the_services_events(channel, body):
    with pytest.raises(grpc.RpcError) as failure:
        call(channel, rpc.AppendRequest(session_id="s", events=[pb.Event(**{body: {}})]))
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_the_stream_keeps_order_and_answers_each_call_for_itself(channel):
    stream = channel.stream_stream(
        f"/{SESSIONS}/Multiplex", rpc.MultiplexRequest.SerializeToString, rpc.MultiplexResponse.FromString
    )
    calls = [rpc.Call(id=n, append=append(b"{" if n == 2 else b"{}")) for n in range(1, 5)]
    responses = stream(iter([rpc.MultiplexRequest(calls=calls[:3]), rpc.MultiplexRequest(calls=calls[3:])]))
    answers = {answer.id: answer for response in responses for answer in response.answers}
    first = answers[1].append.seq
    assert [answers[n].append.seq for n in (3, 4)] == [first + 1, first + 2]
    assert answers[2].error.reason == "INVALID_INPUT"


def test_the_stream_holds_only_so_many_bytes_of_answers(channel):
    slot = pb.Event(state=pb.StateChange(name="notes"), json=b'"%s"' % (b"x" * (1 << 20)))
    call(channel, rpc.OpenSessionRequest(session_id="large", state=[slot]))
    stream = channel.stream_stream(
        f"/{SESSIONS}/Multiplex", rpc.MultiplexRequest.SerializeToString, rpc.MultiplexResponse.FromString
    )
    calls = [rpc.Call(id=n, get_state=rpc.GetStateRequest(session_id="large")) for n in range(100)]
    answers = [answer for response in stream(iter([rpc.MultiplexRequest(calls=calls)])) for answer in response.answers]
    assert [answer.error.reason for answer in answers] == [""] * 64 + ["UNAVAILABLE"] * 36


def test_health_and_reflection(channel):
    check = health_pb2_grpc.HealthStub(channel).Check
    for service in ("", SESSIONS):
        assert check(health_pb2.HealthCheckRequest(service=service)).status == health_pb2.HealthCheckResponse.SERVING
    database = ProtoReflectionDescriptorDatabase(channel)
    assert SESSIONS in database.get_services()
    assert database.FindFileContainingSymbol(SESSIONS).name == "lorelog/v1/session.proto"
