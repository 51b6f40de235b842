"""Real Kafka, Neo4j and Weaviate as plain local processes, for `ci/stack` and the tests.

    with Kafka(folder, brokers=3) as kafka:     # installs, starts, waits until ready; kills on exit
        kafka.flags                             # {"kafka": "127.0.0.1:..."}
        kafka.servers[0].kill()                 # and .start(), .pause(), .resume()

It needs only the standard library, so that it runs before the project is installed.
"""

from servers.install import MissingToolchainError
from servers.kafka import Kafka
from servers.neo4j import Neo4j
from servers.process import Backend, Server, StackError, free_port
from servers.weaviate import Weaviate

__all__ = ["Backend", "Kafka", "MissingToolchainError", "Neo4j", "Server", "StackError", "Weaviate", "free_port"]
