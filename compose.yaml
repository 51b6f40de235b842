# The whole stack on one machine, for trying it out: one of each, with no TLS, and ports on loopback only.
#
#   export LORELOG_AUTH_SECRET=$(openssl rand -hex 32) STORE_PASSWORD=$(openssl rand -hex 16)    # keep both
#   docker compose up --build --wait
#   export LORELOG_TOKEN=$(docker compose exec -T session lorelog token)
#   lorelog demo --at 127.0.0.1:7070 --memory 127.0.0.1:7071
name: lorelog

x-lorelog: &lorelog
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-settings: &settings
  LORELOG_AUTH_SECRET: ${LORELOG_AUTH_SECRET:?set it to 32 or more random characters}
  LORELOG_KAFKA: kafka:9092

x-links: &links
  LORELOG_SESSION_AT: session:7070
  LORELOG_MEMORY_AT: memory:7070

services:
  session:
    <<: *lorelog
    command: [serve, session]
    environment: *settings
    volumes: [session:/data]
    ports: ["127.0.0.1:7070:7070"]
    depends_on:
      kafka: {condition: service_healthy}

  memory:
    <<: *lorelog
    command: [serve, memory]
    environment:
      <<: *settings
      LORELOG_NEO4J: bolt://neo4j:7687
      LORELOG_NEO4J_PASSWORD: &password ${STORE_PASSWORD:?set it to a password for Neo4j and Weaviate}
      LORELOG_WEAVIATE: http://weaviate:8080
      LORELOG_WEAVIATE_GRPC: weaviate:50051
      LORELOG_WEAVIATE_API_KEY: *password
    ports: ["127.0.0.1:7071:7070"]
    depends_on:
      kafka: {condition: service_healthy}
      neo4j: {condition: service_started}
      weaviate: {condition: service_started}

  compactor:
    <<: *lorelog
    command: [serve, compactor]
    environment:
      <<: [*settings, *links]
    depends_on:
      kafka: {condition: service_healthy}

  gateway:
    <<: *lorelog
    command: [serve, gateway]
    environment:
      <<: [*settings, *links]
      LORELOG_ALLOWED_HOSTS: gateway
    ports: ["127.0.0.1:7080:7080"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      start_period: 60s

  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${STORE_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
    volumes: [neo4j:/data]

  weaviate:
    image: semitechnologies/weaviate:1.35.2
    restart: unless-stopped
    environment:
      USE_INVERTED_SEARCHABLE: "false"
      DISABLE_TELEMETRY: "true"
      AUTOSCHEMA_ENABLED: "false"
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
      CLUSTER_HOSTNAME: node1
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "false"
      AUTHENTICATION_APIKEY_ENABLED: "true"
      AUTHENTICATION_APIKEY_USERS: lorelog
      AUTHENTICATION_APIKEY_ALLOWED_KEYS: *password
    volumes: [weaviate:/var/lib/weaviate]

volumes:
  session:
  kafka:
  neo4j:
  weaviate:
