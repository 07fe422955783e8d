{{/* The name leaves room for the suffixes of Valkey's objects and of their pods' labels. */}}
{{- define "toolsift.name" -}}
{{- ternary .Release.Name (printf "%s-toolsift" .Release.Name) (contains "toolsift" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "toolsift.labels" -}}
app.kubernetes.io/name: toolsift
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "toolsift.config" -}}
{{- if not (or .Values.config.upstream .Values.config.upstreams) -}}
{{- fail "set config.upstream to the base URL that your applications used before, or name several in config.upstreams" -}}
{{- end -}}
{{- merge (dict "listen" ":8484" "admin_listen" ":8485") .Values.config (dict "version" 1) | toYaml -}}
{{- end }}

{{- define "toolsift.securityContext" -}}
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities:
  drop: [ALL]
seccompProfile:
  type: RuntimeDefault
{{- end }}

{{- define "valkey.name" -}}
{{ include "toolsift.name" . }}-valkey
{{- end }}

{{- define "valkey.labels" -}}
app.kubernetes.io/name: toolsift-valkey
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "valkey.passwordVariable" -}}
- name: VALKEY_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.valkey.passwordSecret | default (include "valkey.name" .) | quote }}
      key: password
{{- end }}
