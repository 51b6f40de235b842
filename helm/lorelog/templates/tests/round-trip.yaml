{{- if or .Values.session.enabled .Values.memory.enabled }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "lorelog.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lorelog.podLabels" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    {{- with .Values.pod.annotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- include "lorelog.podSpec" (list . "test") | nindent 2 }}
{{- end }}
