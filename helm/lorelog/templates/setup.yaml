{{- if and .Values.kafka.brokers .Values.setup.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "lorelog.metadata" (list . "setup") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 280
  template:
    {{- include "lorelog.podTemplate" (list . "setup") | nindent 4 }}
{{- end }}
