{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $own := dict "podSelector" (dict
  "matchLabels" (dict "app.kubernetes.io/instance" $.Release.Name)
  "matchExpressions" (list (dict "key" "app.kubernetes.io/name" "operator" "In" "values" (list "lorelog" "lorelog-hook")))) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lorelog.metadata" (list $ "pods") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lorelog.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 7070, protocol: TCP}]
      from: {{ append .clients $own | toJson }}
    - ports: [{port: 7080, protocol: TCP}]
      {{- with .gatewayClients }}
      from: {{ append . $own | toJson }}
      {{- end }}
    - ports: [{port: 7090, protocol: TCP}]
      from: {{ append .scrapers $own | toJson }}
  {{- with .egress }}
  egress:
    - to: [{{ toJson $own }}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
