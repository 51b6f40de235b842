{{- /* Each is generated once: later renderings read it back. They outlive the release, as its data does. */ -}}
{{- if not .Values.auth.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "lorelog.authSecret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "lorelog.metadata" (list . "auth") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  secret: {{ $kept.secret | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
{{- if not (or .Values.tls.existingSecret .Values.tls.insecurePlaintext) }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "lorelog.tlsSecret" .)).data }}
{{- if not $data }}
  {{- $names := list "localhost" .Values.tls.serverName }}
  {{- range list "session" "memory" "gateway" }}{{ $names = concat $names (include "lorelog.hosts" (list $ .) | splitList " ") }}{{ end }}
  {{- $authority := genCA (print (include "lorelog.name" .) " authority") 3650 }}
  {{- $issued := genSignedCert (include "lorelog.name" .) (list "127.0.0.1") (compact $names | uniq) 3650 $authority }}
  {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "lorelog.metadata" (list . "tls") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
