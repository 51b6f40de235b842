{{- range $component := without (include "lorelog.components" . | splitList " ") "compactor" "" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lorelog.metadata" (list $ $component) | nindent 2 }}
spec:
  selector:
    {{- include "lorelog.roleSelector" (list $ (ternary "embedded" $component (empty $.Values.kafka.brokers))) | nindent 4 }}
  ports:
    {{- $plain := $.Values.tls.insecurePlaintext }}
    {{- if eq $component "gateway" }}
    {{- $plain = or $plain (eq (toString $.Values.gateway.settings.http_tls) "false") }}
    - {name: http, port: 7080, targetPort: http, appProtocol: {{ ternary "http" "https" $plain }}}
    {{- else }}
    - {name: grpc, port: 7070, targetPort: grpc, appProtocol: {{ ternary "kubernetes.io/h2c" "tls" $plain }}}
    {{- end }}
{{- end }}
---
# Every pod, ready or not: for the StatefulSet, and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  {{- include "lorelog.metadata" (list . "pods" (dict "app.kubernetes.io/component" "pods")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "lorelog.selector" . | nindent 4 }}
  ports:
    - {name: health, port: 7090, targetPort: health, appProtocol: http}
{{- if .Values.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "lorelog.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .Values.ingress.host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "lorelog.name" . }}-gateway, port: {name: http}}
{{- end }}
