# A cluster on a Strimzi Kafka called "events", and the Neo4j and Weaviate charts, all in this namespace.
# docs/kubernetes.md says what each of those needs.
kafka:
  brokers: events-kafka-bootstrap:9093
  tls:
    ca: {secret: events-cluster-ca-cert, key: ca.crt}
  sasl:
    user: lorelog
    password: {secret: lorelog, key: password}
neo4j:
  url: bolt://neo4j:7687
  password: {secret: neo4j-password, key: password}
weaviate:
  url: http://weaviate:80
  grpc: weaviate-grpc:50051
  apiKey: {secret: weaviate-keys, key: AUTHENTICATION_APIKEY_ALLOWED_KEYS}
