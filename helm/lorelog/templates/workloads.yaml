{{- $roles := ternary (list "embedded") (include "lorelog.components" . | splitList " ") (empty .Values.kafka.brokers) }}
{{- range $role := compact $roles }}
{{- $own := get $.Values $role }}
{{- $scaled := ($own.autoscaling).enabled }}
{{- $kind := ternary "StatefulSet" "Deployment" (hasKey $own "storage") }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  {{- include "lorelog.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- if not $scaled }}
  replicas: {{ ternary 1 $own.replicas (eq $role "embedded") }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "lorelog.roleSelector" (list $ $role) | nindent 6 }}
  {{- if eq $kind "StatefulSet" }}
  serviceName: {{ include "lorelog.name" $ }}-pods
  # Replicas start together. An upgrade still replaces one at a time.
  podManagementPolicy: Parallel
  {{- if eq $role "session" }}
  # Time for a new replica to catch up on its share before the next one hands over.
  minReadySeconds: 15
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}
  {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote $own.storage.size }}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  template:
    {{- include "lorelog.podTemplate" (list $ $role) | nindent 4 }}
{{- if and $.Values.disruptionBudgets (ne $role "embedded") }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lorelog.metadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "lorelog.roleSelector" (list $ $role) | nindent 6 }}
{{- end }}
{{- if $scaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "lorelog.metadata" (list $ $role) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ $kind }}, name: {{ include "lorelog.name" $ }}-{{ $role }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ max $own.replicas $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.targetCPU }}}
  # Each change moves partitions or connections, which costs CPU itself.
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 120
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
{{- end }}
{{- end }}
