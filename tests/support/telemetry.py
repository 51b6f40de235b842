"""Reading metrics and spans as their consumers do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from support.live import http_client


class Scrape:
    def __init__(self, address):
        with http_client(f"http://{address}") as http:
            self.text = http.get("/metrics").raise_for_status().text
        self.samples = [each for family in text_string_to_metric_families(self.text) for each in family.samples]

    def __call__(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(s.value for s in self.samples if s.name == f"lorelog_{name}" and labels.items() <= s.labels.items())


@contextmanager
def collector():
    """Takes OTLP over HTTP. It has a `url`, and `spans` as pairs of a service's name and a span."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            for group in sent.resource_spans if self.path == "/v1/traces" else ():
                name = next(each.value.string_value for each in group.resource.attributes if each.key == "service.name")
                server.spans += [(name, span) for scope in group.scope_spans for span in scope.spans]
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.spans = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()
