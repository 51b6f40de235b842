{{/* A pod's spec. Takes (list $ role): a component, "embedded", or one of the hooks "setup" and "test". */}}
{{- define "lorelog.podSpec" -}}
{{- $ := first . }}{{ $role := last . }}{{ $pod := $.Values.pod }}{{ $image := $.Values.image -}}
{{- $hook := has $role (list "setup" "test") -}}
{{- $settings := include "lorelog.settings" . | fromJson -}}
automountServiceAccountToken: false
# A Service called lorelog-memory would otherwise fill the environment with LORELOG_MEMORY_* variables.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  fsGroupChangePolicy: OnRootMismatch
  {{- with $pod.securityContext }}{{ toYaml . | nindent 2 }}{{ end }}
{{- range $name, $value := pick $pod "nodeSelector" "tolerations" "affinity" "priorityClassName" "serviceAccountName" }}
{{- if $value }}
{{ $name }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with $image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- if $hook }}
restartPolicy: Never
{{- else }}
terminationGracePeriodSeconds: {{ $pod.terminationGracePeriodSeconds }}
{{- end }}
{{- if not (or $hook (eq $role "embedded")) }}
topologySpreadConstraints:
  {{- range $key, $rule := dict "kubernetes.io/hostname" $pod.spread "topology.kubernetes.io/zone" "ScheduleAnyway" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: {{ $rule }}
    labelSelector:
      matchLabels:
        {{- include "lorelog.roleSelector" (list $ $role) | nindent 8 }}
  {{- end }}
{{- end }}
containers:
  - name: lorelog
    image: {{ print $image.repository (ternary (print "@" $image.digest) (print ":" ($image.tag | default $.Chart.AppVersion)) (ne $image.digest "")) | quote }}
    imagePullPolicy: {{ $image.pullPolicy }}
    {{- $enabled := include "lorelog.components" $ | splitList " " }}
    {{- if $hook }}
    command: [python, -m, lorelog_app.hooks]
    args: {{ ternary (prepend (without $enabled "gateway") "test") (list "setup") (eq $role "test") | toJson }}
    {{- else }}
    command: [lorelog, serve]
    args: {{ ternary $enabled (list $role) (eq $role "embedded") | toJson }}
    {{- end }}
    env:
      - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      {{- range $name, $value := $settings.plain }}
      - {name: LORELOG_{{ upper $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | toJson }}}
      {{- end }}
      {{- range $name, $from := $settings.secrets }}
      - name: LORELOG_{{ upper $name }}
        valueFrom:
          secretKeyRef: {name: {{ quote $from.secret }}, key: {{ quote $from.key }}, optional: {{ $from.optional | default false }}}
      {{- end }}
      {{- with $pod.env }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- if not $hook }}
    ports:
      - {name: health, containerPort: 7090}
      {{- if $settings.plain.listen }}
      - {name: grpc, containerPort: 7070}
      {{- end }}
      {{- if $settings.plain.http }}
      - {name: http, containerPort: 7080}
      {{- end }}
    # /live depends on nothing outside the process, so neither an outage nor a long catch-up restarts a pod.
    startupProbe:
      httpGet: {path: /live, port: health}
      periodSeconds: 2
      timeoutSeconds: 2
      failureThreshold: 60
    livenessProbe:
      httpGet: {path: /live, port: health}
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /ready, port: health}
      periodSeconds: 3
      timeoutSeconds: 3
      failureThreshold: 3
    {{- with $pod.drainSeconds }}
    lifecycle:
      preStop:
        sleep: {seconds: {{ . }}}
    {{- end }}
    {{- end }}
    resources: {{ (get $.Values (ternary "setup" $role $hook)).resources | toJson }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts:
      - {name: data, mountPath: /data}
      - {name: tmp, mountPath: /tmp}
      {{- if $settings.files }}
      - {name: certificates, mountPath: /etc/lorelog, readOnly: true}
      {{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if not (has $role (list "embedded" "session")) }}
  - {name: data, emptyDir: {}}
  {{- end }}
  {{- with $settings.files }}
  - name: certificates
    projected:
      defaultMode: 288 # 0440
      sources:
        {{- range $name, $from := . }}
        - secret: {name: {{ quote $from.secret }}, items: [{key: {{ quote $from.key }}, path: {{ $name }}.pem}]}
        {{- end }}
  {{- end }}
{{- end }}

{{/* A pod's labels. Takes (list $ role). The hooks have another name, so that no Service or budget selects them. */}}
{{- define "lorelog.podLabels" -}}
{{- $labels := include "lorelog.roleSelector" . | fromYaml -}}
{{- if has (last .) (list "setup" "test") }}{{ $_ := set $labels "app.kubernetes.io/name" "lorelog-hook" }}{{ end -}}
{{- merge $labels (first .).Values.pod.labels | toYaml -}}
{{- end }}

{{- define "lorelog.podTemplate" -}}
metadata:
  labels:
    {{- include "lorelog.podLabels" . | nindent 4 }}
  {{- with (first .).Values.pod.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- include "lorelog.podSpec" . | nindent 2 }}
{{- end }}
