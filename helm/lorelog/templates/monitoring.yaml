{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lorelog.metadata" (list $ "pods" .serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "lorelog.roleSelector" (list $ "pods") | nindent 6 }}
  endpoints:
    - {port: health, path: /metrics, interval: {{ quote .serviceMonitor.interval }}}
{{- end }}
{{- if .rules.enabled }}
{{- $own := printf "namespace=\"%s\",job=\"%s-pods\"" $.Release.Namespace (include "lorelog.name" $) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lorelog.metadata" (list $ "alerts" .rules.labels) | nindent 2 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | replace "job=\"lorelog\"" $own | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lorelog.metadata" (list $ "dashboard" .dashboard.labels) | nindent 2 }}
data:
  lorelog.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
