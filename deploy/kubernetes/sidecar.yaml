# Adds toolsift to each pod of the Deployment "app".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8485"
        prometheus.io/path: /metrics
    spec:
      # A sidecar gets SIGTERM once the application has exited, so this covers
      # the application's usual 30 seconds and then limits.drain.
      terminationGracePeriodSeconds: 60
      containers:
        - name: app
          env:
            - name: OPENAI_BASE_URL
              value: http://127.0.0.1:8484/v1
      initContainers:
        - name: toolsift
          image: toolsift
          restartPolicy: Always # makes it a sidecar: it starts first and stops last
          env:
            - name: GOMEMLIMIT # leaves a fifth of the memory limit to what Go does not count
              value: 400MiB
            - name: GOMAXPROCS # in place of a CPU limit, whose throttling would stall streams
              value: "2"
          ports:
            - name: toolsift-admin
              containerPort: 8485
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 512Mi
          # Holds the application back until the proxy listens. There is no
          # readiness probe, as it could only take the whole pod out of service.
          startupProbe:
            httpGet:
              path: /readyz
              port: toolsift-admin
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet:
              path: /healthz
              port: toolsift-admin
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: toolsift-config
              mountPath: /etc/toolsift
              readOnly: true
            - name: toolsift-skills
              mountPath: /skills
              readOnly: true
            - name: toolsift-cache
              mountPath: /cache
      volumes:
        - name: toolsift-config
          configMap:
            name: toolsift-config
        - name: toolsift-skills
          configMap:
            name: toolsift-skills
            items: # a key cannot hold a slash, so each file gets its path here
              - key: get_weather.md
                path: get_weather/SKILL.md
        - name: toolsift-cache # tools' vectors, which then outlive a restart of the container
          emptyDir:
            sizeLimit: 512Mi
