"""Prints what is said in every session, as another team's consumer would. It uses none of lorelog's code.

pip install confluent-kafka grpcio-tools
mkdir generated && python -m grpc_tools.protoc -I protos --python_out=generated protos/lorelog/v1/*.proto
PYTHONPATH=generated python examples/events_consumer.py localhost:9092
"""

import json
import sys

from confluent_kafka import Consumer, KafkaException

from lorelog.v1.topics_pb2 import SessionRecord

brokers, topic = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "lorelog.session.events"
consumer = Consumer({"bootstrap.servers": brokers, "group.id": "transcripts", "auto.offset.reset": "earliest"})
consumer.subscribe([topic])
heads: dict[str, int] = {}

try:
    while True:
        if (message := consumer.poll(1.0)) is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        headers = dict(message.headers() or [])
        if headers.get("lorelog-type") != b"lorelog.v1.SessionRecord":
            continue  # A tombstone or bookkeeping.
        if headers["lorelog-version"] != b"1":
            raise SystemExit("this topic has a newer format")
        record = SessionRecord.FromString(message.value())
        event, kind = record.event, headers["lorelog-event"]
        if kind == b"erased":
            heads.pop(record.incarnation, None)
            print(json.dumps({"erased": record.incarnation}), flush=True)  # Delete your copies of it.
        elif event.seq > heads.get(record.incarnation, 0):
            heads[record.incarnation] = event.seq
            if kind == b"message":
                said = {"session": record.session_id, "seq": event.seq, "message": json.loads(event.json)}
                print(json.dumps(said), flush=True)
except KeyboardInterrupt:
    pass
finally:
    consumer.close()
