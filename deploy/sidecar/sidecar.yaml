apiVersion: apps/v1
kind: Deployment
metadata:
  name: any # The target in kustomization.yaml chooses the Deployments.
spec:
  template:
    spec:
      initContainers:
        - name: toolsift
          image: toolsift
          restartPolicy: Always # This makes it a sidecar, which starts first and stops last.
          # These variables outrank the config file, because the rest of this file depends on them.
          env:
            # The containers of a pod share its loopback, and nobody else needs the proxy.
            - name: TOOLSIFT_LISTEN
              value: 127.0.0.1:8484
            # Prometheus calls the pod's own address.
            - name: TOOLSIFT_ADMIN_LISTEN
              value: :8485
            # With this Secret, state is kept in Valkey and outlives the pod.
            - name: TOOLSIFT_STATE
              valueFrom:
                secretKeyRef:
                  name: toolsift-state
                  key: url
                  optional: true
            # These three fit the memory limit. Raise them together with it.
            - name: TOOLSIFT_LIMITS_IN_FLIGHT_BYTES
              value: 64MiB
            - name: TOOLSIFT_LIMITS_BODY_BYTES
              value: 16MiB
            - name: GOMEMLIMIT
              value: 400MiB
            # This takes the place of a CPU limit, whose throttling would stall streams.
            - name: GOMAXPROCS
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
          # This holds the application back until the proxy listens. There is no
          # readiness probe, as it could only take the whole pod out of service.
          # Both run a command, since Istio would send an httpGet probe through its
          # own proxy, which starts only after this container has.
          startupProbe:
            exec:
              command: [/usr/local/bin/toolsift, health, "--admin-listen=:8485"]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 30
          livenessProbe:
            exec:
              command: [/usr/local/bin/toolsift, health, "--admin-listen=:8485"]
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
            - name: toolsift-cache
              mountPath: /cache
            - name: toolsift-state
              mountPath: /state
      volumes:
        - name: toolsift-config
          configMap:
            name: toolsift-config
        # These two outlive a restart of the container, but not the pod.
        - name: toolsift-cache
          emptyDir:
            sizeLimit: 512Mi
        # toolsift bounds its state itself. A size limit here would evict the whole pod.
        - name: toolsift-state
          emptyDir: {}
