apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "toolsift.name" . }}
  labels: {{- include "toolsift.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "toolsift.config" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolsift.name" . }}
  labels: {{- include "toolsift.labels" . | nindent 4 }}
spec:
  selector: {{- include "toolsift.labels" . | nindent 4 }}
  ports:
    - name: http
      port: 8484
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "toolsift.name" . }}
  labels: {{- include "toolsift.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "toolsift.labels" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "toolsift.name" . }}
  labels: {{- include "toolsift.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "toolsift.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "toolsift.labels" . | nindent 8 }}
      {{- /* The checksum rolls the pods when a setting changes, unless running pods reload it. */}}
      {{- $fixed := omit .Values.config "mode" "log_level" "control_share" "routing" "guard" "replies" "models" "tools" "policy" }}
      {{- $annotations := dict "checksum/config" (toYaml $fixed | sha256sum) "prometheus.io/scrape" "true" "prometheus.io/port" "8485" "prometheus.io/path" "/metrics" }}
      annotations: {{- mergeOverwrite $annotations .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A Service named toolsift would otherwise fill the environment with TOOLSIFT_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "toolsift.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
      containers:
        - name: toolsift
          image: {{ printf "%s:%s" (required "set image.repository to where you pushed the image" .Values.image.repository) .Values.image.tag | quote }}
          env:
            - name: GOMEMLIMIT
              value: {{ .Values.goMemLimit | quote }}
            - name: GOMAXPROCS
              value: {{ .Values.goMaxProcs | quote }}
            {{- if .Values.state.urlSecret }}
            - name: TOOLSIFT_STATE
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.state.urlSecret | quote }}
                  key: url
            {{- else }}
            {{- include "valkey.passwordVariable" . | nindent 12 }}
            - name: TOOLSIFT_STATE
              value: valkey://:$(VALKEY_PASSWORD)@{{ include "valkey.name" . }}:6379
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8484
            - name: toolsift-admin
              containerPort: 8485
          resources: {{- toYaml .Values.resources | nindent 12 }}
          # Neither probe depends on Valkey or the upstream, so their outage takes no replica out.
          readinessProbe:
            httpGet:
              path: /readyz
              port: toolsift-admin
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: toolsift-admin
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # New requests keep arriving until every node has dropped the pod from the Service.
            preStop:
              sleep:
                seconds: 5
          securityContext: {{- include "toolsift.securityContext" . | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/toolsift
              readOnly: true
            - name: cache
              mountPath: /cache
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "toolsift.name" . }}
        - name: cache
          emptyDir:
            sizeLimit: 512Mi
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
