{{- if not .Values.state.urlSecret }}
{{- if not .Values.valkey.passwordSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "valkey.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "valkey.name" . }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $installed | quote }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "valkey.name" . }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
spec:
  selector: {{- include "valkey.labels" . | nindent 4 }}
  ports:
    - name: valkey
      port: 6379
      targetPort: valkey
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "valkey.name" . }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "valkey.labels" . | nindent 6 }}
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "toolsift.labels" . | nindent 14 }}
---
# One server is enough: while it restarts, the replicas carry on from memory.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "valkey.name" . }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "valkey.name" . }}
  replicas: 1
  selector:
    matchLabels: {{- include "valkey.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "valkey.labels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
      containers:
        - name: valkey
          image: {{ .Values.valkey.image | quote }}
          command: [valkey-server]
          args:
            - --requirepass
            - $(VALKEY_PASSWORD)
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --save
            - ""
            - --maxmemory
            - {{ .Values.valkey.maxMemory | quote }}
            - --maxmemory-policy
            - volatile-ttl
          env: {{- include "valkey.passwordVariable" . | nindent 12 }}
          ports:
            - name: valkey
              containerPort: 6379
          resources: {{- toYaml .Values.valkey.resources | nindent 12 }}
          readinessProbe:
            tcpSocket:
              port: valkey
            periodSeconds: 2
          securityContext: {{- include "toolsift.securityContext" . | nindent 12 }}
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.valkey.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.valkey.storage | quote }}
{{- end }}
