{{/*
What a pod is told, as JSON. Takes (list $ role). Each map is by a setting's name: `plain` has values, `secrets` has
references for variables, and `files` has references to mount. A pod gets only the credentials that it uses.
*/}}
{{- define "lorelog.settings" -}}
{{- $ := first . }}{{ $role := last . }}{{ $v := $.Values -}}
{{- $plain := dict }}{{ $secrets := dict }}{{ $files := dict -}}
{{- $serves := not (has $role (list "setup" "test")) -}}
{{- $runs := ternary (include "lorelog.components" $ | splitList " ") (list $role) (eq $role "embedded") -}}
{{- $any := ternary "[::]" "0.0.0.0" $v.pod.ipv6 -}}

{{- if $serves -}}
  {{- /* A folder of the pod's own, since the volume's root belongs to root. */ -}}
  {{- $plain = merge $plain (dict "data" "/data/lorelog" "health" (print $any ":7090")) -}}
  {{- if or (has "session" $runs) (has "memory" $runs) }}{{ $_ := set $plain "listen" (print $any ":7070") }}{{ end -}}
{{- end -}}

{{- if ne $role "setup" -}}
  {{- $auth := include "lorelog.authSecret" $ -}}
  {{- $_ := set $secrets "auth_secret" (dict "secret" $auth "key" "secret") -}}
  {{- $_ := set $secrets "auth_second_secret" (dict "secret" $auth "key" "second-secret" "optional" true) -}}
  {{- $plain = merge $plain (dict "auth_jwks" $v.auth.jwks "auth_issuer" $v.auth.issuer "auth_audience" $v.auth.audience) -}}
  {{- if not $v.tls.insecurePlaintext -}}
    {{- $tls := include "lorelog.tlsSecret" $ -}}
    {{- $_ := set $plain "tls_server_name" ($v.tls.serverName | default (include "lorelog.host" (list $ "session"))) -}}
    {{- if $v.tls.caKey }}{{ $_ := set $files "tls_ca" (dict "secret" $tls "key" $v.tls.caKey) }}{{ end -}}
    {{- if and $serves (ne $role "compactor") -}}
      {{- $_ := set $files "tls_cert" (dict "secret" $tls "key" "tls.crt") -}}
      {{- $_ := set $files "tls_key" (dict "secret" $tls "key" "tls.key") -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if has $role (list "compactor" "gateway" "test") -}}
  {{- range list "session" "memory" -}}
    {{- if (get $v .).enabled }}{{ $_ := set $plain (print . "_at") (print (include "lorelog.host" (list $ .)) ":7070") }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- if has $role (list "session" "memory" "compactor" "setup") -}}
  {{- with $v.kafka -}}
    {{- $plain = merge $plain (dict "kafka" .brokers "topic_prefix" .topicPrefix "kafka_partitions" .partitions) -}}
    {{- if .tls.enabled }}{{ $_ := set $plain "kafka_tls" true }}{{ end -}}
    {{- $files = merge $files (dict "kafka_tls_ca" .tls.ca "kafka_tls_cert" .tls.cert "kafka_tls_key" .tls.key) -}}
    {{- if .sasl.user -}}
      {{- $plain = merge $plain (dict "kafka_sasl_user" .sasl.user "kafka_sasl_mechanism" .sasl.mechanism) -}}
      {{- $_ := set $secrets "kafka_sasl_password" .sasl.password -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if eq $role "session" -}}
  {{- /* The pod's address rather than its name: DNS goes on giving the old address for a while after a restart. */ -}}
  {{- $_ := set $plain "advertise" (ternary "[$(POD_IP)]:7070" "$(POD_IP):7070" $v.pod.ipv6) -}}
{{- end -}}

{{- if and $v.memory.enabled (has $role (list "memory" "setup")) -}}
  {{- $plain = merge $plain (dict "neo4j" $v.neo4j.url "neo4j_user" $v.neo4j.user "neo4j_database" $v.neo4j.database) -}}
  {{- $plain = merge $plain (dict "weaviate" $v.weaviate.url "weaviate_grpc" $v.weaviate.grpc "weaviate_prefix" $v.weaviate.prefix) -}}
  {{- $secrets = merge $secrets (dict "neo4j_password" $v.neo4j.password "weaviate_api_key" $v.weaviate.apiKey) -}}
  {{- $files = merge $files (dict "neo4j_tls_ca" $v.neo4j.ca "weaviate_tls_ca" $v.weaviate.ca) -}}
{{- end -}}

{{- if has "gateway" $runs -}}
  {{- $hosts := concat (include "lorelog.hosts" (list $ "gateway") | splitList " ") $v.gateway.allowedHosts -}}
  {{- if $v.ingress.enabled }}{{ $hosts = append $hosts $v.ingress.host }}{{ end -}}
  {{- $plain = merge $plain (dict "http" (print $any ":7080") "allowed_hosts" (join "," $hosts)) -}}
  {{- $_ := set $plain "allowed_origins" (join "," $v.gateway.allowedOrigins) -}}
{{- end -}}

{{- $own := ternary (list "session" "memory") $runs (eq $role "setup") -}}
{{- range $name, $value := $v.settings }}{{ $_ := set $plain $name $value }}{{ end -}}
{{- range without $own "test" }}{{ range $name, $value := (get $v .).settings }}{{ $_ := set $plain $name $value }}{{ end }}{{ end -}}
{{- range $name, $reference := $v.secretSettings }}{{ $_ := set $secrets $name $reference }}{{ $_ := unset $plain $name }}{{ end -}}

{{- range $name, $value := $plain }}{{ if has (toJson $value) (list "null" "\"\"") }}{{ $_ := unset $plain $name }}{{ end }}{{ end -}}
{{- range $references := list $secrets $files -}}
  {{- range $name, $reference := $references }}{{ if not $reference.secret }}{{ $_ := unset $references $name }}{{ end }}{{ end -}}
{{- end -}}
{{- range $name, $_ := $files }}{{ $_ := set $plain $name (print "/etc/lorelog/" $name ".pem") }}{{ end -}}
{{- dict "plain" $plain "secrets" $secrets "files" $files | toJson -}}
{{- end }}
