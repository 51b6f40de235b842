{{/* Short enough for the longest suffix, and for the hash that a StatefulSet adds to its pods' labels. */}}
{{- define "lorelog.name" -}}
{{- $name := ternary .Release.Name (printf "%s-lorelog" .Release.Name) (contains "lorelog" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if not (regexMatch "^[a-z]" $name) }}{{ $name = printf "lorelog-%s" $name }}{{ end -}}
{{- if gt (len $name) 42 }}{{ $name = printf "%s-%s" (trunc 35 $name | trimSuffix "-") (sha256sum $name | trunc 6) }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* The serving pods of the release. */}}
{{- define "lorelog.selector" -}}
app.kubernetes.io/name: lorelog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Those of one workload. Takes (list $ role). */}}
{{- define "lorelog.roleSelector" -}}
{{ include "lorelog.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "lorelog.labels" -}}
{{ include "lorelog.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/* Takes (list $ suffix), and then any further labels. */}}
{{- define "lorelog.metadata" -}}
{{- $ := first . -}}
name: {{ include "lorelog.name" $ }}-{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- merge (include "lorelog.labels" $ | fromYaml) (ternary (last .) dict (gt (len .) 2)) | toYaml | nindent 2 }}
{{- end }}

{{/* The enabled components, with spaces between. */}}
{{- define "lorelog.components" -}}
{{- $on := list -}}
{{- range list "session" "memory" "compactor" "gateway" }}{{ if (get $.Values .).enabled }}{{ $on = append $on . }}{{ end }}{{ end -}}
{{- join " " $on -}}
{{- end }}

{{/* A Service's name in the cluster. Takes (list $ component). */}}
{{- define "lorelog.host" -}}
{{ include "lorelog.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* Every name of a Service, with spaces between. Takes (list $ component). */}}
{{- define "lorelog.hosts" -}}
{{- $full := include "lorelog.host" . -}}
{{ splitList "." $full | first }} {{ trimSuffix ".svc" $full }} {{ $full }} {{ $full }}.cluster.local
{{- end }}

{{- define "lorelog.authSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-auth" (include "lorelog.name" .)) }}
{{- end }}

{{- define "lorelog.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "lorelog.name" .)) }}
{{- end }}
