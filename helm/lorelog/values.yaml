# With no values, this is one embedded pod on a volume. Setting kafka.brokers makes it a cluster: see
# values-cluster.yaml. In both, clients use the Services NAME-session, NAME-memory and NAME-gateway.
# A reference to a Secret is {secret, key}, in the release's namespace. An empty `secret` means none.

# Starts the name of every object. By default the release's name, with "-lorelog" unless it has that already.
fullnameOverride: ""

image:
  # Build the repository's Dockerfile, and push it where your nodes can pull it.
  repository: lorelog
  # By default the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # As in a pod: [{name: ...}].
  pullSecrets: []

# Any option of `lorelog serve --help` that has no value of its own here, for every component, as in
# {idle_after: 300, log_level: debug}. Each component has its own `settings` too, which win.
settings: {}
# The same, read from Secrets: {llm_api_key: {secret: llm, key: token}}.
secretSettings: {}

# Auth cannot be turned off.
auth:
  # A Secret whose key `secret` signs tokens. During a rotation its key `second-secret` is accepted too.
  # If empty, one is generated and kept across upgrades. Give one if you render without a cluster, as Argo CD does.
  existingSecret: ""
  # Also accept your identity provider's tokens: the https URL of its keys, and the claims that tokens must have.
  jwks: ""
  issuer: ""
  audience: ""

tls:
  # A Secret with tls.crt and tls.key, as cert-manager makes. If empty, an authority and a certificate for the
  # Services' names are generated, last ten years, and are kept across upgrades.
  existingSecret: ""
  # The key in that Secret with the authority's certificate. If empty, the system's authorities are trusted.
  caKey: ca.crt
  # A name in the certificate, which components expect of each other. By default NAME-session.NAMESPACE.svc.
  serverName: ""
  # Sends tokens and conversations unencrypted. Only for a mesh that encrypts for you.
  insecurePlaintext: false

kafka:
  # HOST:PORT,... An installed release cannot change between embedded and clustered, which would hide its data.
  brokers: ""
  topicPrefix: lorelog.
  # Of new topics, and so the most session replicas that can own sessions. It can never change.
  # If null, 12 with three brokers or more, else 4.
  partitions: null
  tls:
    # Naming an authority or a certificate implies it.
    enabled: false
    ca: {secret: "", key: ca.crt}
    cert: {secret: "", key: user.crt}
    key: {secret: "", key: user.key}
  sasl:
    # Naming a user turns SASL on.
    user: ""
    mechanism: SCRAM-SHA-512
    password: {secret: "", key: password}

# A clustered memory service needs both Neo4j and Weaviate.
neo4j:
  # bolt://HOST:7687, or bolt+s:// or neo4j+s:// for TLS.
  url: ""
  user: neo4j
  password: {secret: "", key: password}
  database: neo4j
  ca: {secret: "", key: ca.crt}

weaviate:
  # http://HOST:8080 or https://HOST. The server needs USE_INVERTED_SEARCHABLE=false.
  url: ""
  # HOST:PORT. By default the URL's host, at 50051.
  grpc: ""
  apiKey: {secret: "", key: api-key}
  # Deployments that share a Weaviate must differ in this.
  prefix: Lorelog
  ca: {secret: "", key: ca.crt}

# The one pod that runs every enabled component when there is no Kafka.
embedded:
  # This volume is the only copy of the data. It outlives the release, and cannot be changed by an upgrade.
  storage: {size: 10Gi, className: ""}
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {memory: 2Gi}

# In the embedded pod, only `enabled` and `settings` count in the next four.
# A replica is one event loop, so add replicas rather than cores. There are no CPU limits: a throttled
# replica misses Kafka's heartbeats.
session:
  enabled: true
  replicas: 3
  # Each replica's index: docs/operations.md gives its size. It is rebuilt from Kafka if lost, and deleted with its
  # replica, since `forget` cannot reach a volume that no pod has.
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  # By CPU, as a share of the request. `replicas` is then the least.
  autoscaling: {enabled: false, maxReplicas: 12, targetCPU: 100}
  settings: {}

memory:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 1536Mi}
  autoscaling: {enabled: false, maxReplicas: 8, targetCPU: 100}
  settings: {}

compactor:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 1Gi}
  autoscaling: {enabled: false, maxReplicas: 12, targetCPU: 200}
  settings: {}

gateway:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 512Mi}
  autoscaling: {enabled: false, maxReplicas: 8, targetCPU: 200}
  settings: {}
  # Names by which it is reached, besides its Service's and the Ingress's.
  allowedHosts: []
  # Other sites whose pages may call it: [https://app.example.com].
  allowedOrigins: []

# For the gateway. It speaks HTTPS, which most controllers must be told in an annotation.
ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the public certificate. If empty, the controller's default one.
  tlsSecret: ""
  annotations: {}

# Before each install and upgrade of a cluster, a Job creates and checks the topics and the stores' schemas.
setup:
  enabled: true
  # Also for the pod of `helm test`.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

# For every pod.
pod:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # An existing account. No pod calls the Kubernetes API, or gets a token for it.
  serviceAccountName: ""
  # On OpenShift set these three to null.
  securityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
  # More variables, as in a container: for OTEL_*, or a proxy.
  env: []
  # Replicas spread over nodes and zones. DoNotSchedule makes that a requirement for nodes.
  spread: ScheduleAnyway
  # How long a stopping pod serves on, while Services stop sending it connections.
  drainSeconds: 5
  # It must cover the drain and the hand_over_timeout setting (20 s).
  terminationGracePeriodSeconds: 60
  # Set it where a pod's first address is IPv6.
  ipv6: false

# Lets a node drain take only one replica of each clustered component at a time.
disruptionBudgets: true

# Each list holds a NetworkPolicy's peers. The release's own pods may always reach each other.
networkPolicy:
  enabled: true
  # Who may call the session and memory services. By default, this namespace.
  clients:
    - podSelector: {}
  # Who may call the gateway. If empty, anyone, so that an ingress controller can.
  gatewayClients: []
  # Who may read the probes and metrics. By default, the whole cluster.
  scrapers:
    - namespaceSelector: {}
  # Egress rules for Kafka, Neo4j, Weaviate and any model or JWKS. If there are any, all else but DNS is denied.
  egress: []

monitoring:
  # These two need the Prometheus Operator. `labels` are what your Prometheus selects by.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  rules: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
