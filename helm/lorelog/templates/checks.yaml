{{- /* What the schema cannot say. This renders nothing. */ -}}
{{- $v := .Values }}{{ $name := include "lorelog.name" . -}}
{{- if not (include "lorelog.components" .) }}{{ fail "every component is turned off" }}{{ end -}}

{{- if $v.kafka.brokers -}}
  {{- if and $v.memory.enabled (not (and $v.neo4j.url $v.weaviate.url)) -}}
    {{- fail "with kafka.brokers, the memory service needs neo4j.url and weaviate.url. To do without it, turn off memory.enabled and compactor.enabled" -}}
  {{- end -}}
  {{- if and $v.kafka.sasl.user (not $v.kafka.sasl.password.secret) }}{{ fail "kafka.sasl.user needs kafka.sasl.password.secret" }}{{ end -}}
{{- else if or $v.neo4j.url $v.weaviate.url -}}
  {{- fail "neo4j.url and weaviate.url are for a cluster, which needs kafka.brokers too" -}}
{{- end -}}

{{- range $component, $needs := dict "compactor" (list "session" "memory") "gateway" (list "session") -}}
  {{- range $needs -}}
    {{- $elsewhere := or (get $v.settings (print . "_at")) (get (get $v $component).settings (print . "_at")) -}}
    {{- if and (get $v $component).enabled (not (get $v .).enabled) (not $elsewhere) -}}
      {{- fail (printf "the %s needs the %s service: enable that, name another in settings.%s_at, or turn off %s.enabled" $component . . $component) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if and $v.ingress.enabled (not (and $v.gateway.enabled $v.ingress.host)) }}{{ fail "the ingress needs ingress.host and the gateway" }}{{ end -}}
{{- if and $v.auth.jwks (not $v.auth.audience) -}}
  {{- fail "auth.jwks needs auth.audience, or tokens made for other services would be accepted" -}}
{{- end -}}

{{- $handOver := $v.session.settings.hand_over_timeout | default $v.settings.hand_over_timeout | default 20 | float64 -}}
{{- if lt (float64 $v.pod.terminationGracePeriodSeconds) (addf $v.pod.drainSeconds (ternary 0 $handOver (empty $v.kafka.brokers))) -}}
  {{- fail "pod.terminationGracePeriodSeconds must cover pod.drainSeconds, and on Kafka the hand_over_timeout setting too" -}}
{{- end -}}

{{- $other := ternary "session" "embedded" (empty $v.kafka.brokers) -}}
{{- if lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-%s" $name $other) -}}
  {{- fail (printf "setting or removing kafka.brokers would hide the data of %s-%s. Install a second release, and move the data with `lorelog copy`" $name $other) -}}
{{- end -}}
