# There is no public image. Build the Dockerfile, and say where you pushed it.
image:
  repository: ""
  tag: dev
imagePullSecrets: []

replicas: 2

# This becomes toolsift's config file; config.example.yaml lists every setting.
# The chart sets listen, admin_listen and state itself. Running pods reload a change
# of the rules, such as policy or routing. Any other change rolls them.
config:
  upstream: ""
  # These fit resources.limits.memory and goMemLimit. Raise all four together.
  limits:
    in_flight_bytes: 64MiB
    body_bytes: 16MiB

resources:
  requests:
    cpu: 500m
    memory: 256Mi
  limits:
    memory: 512Mi
# This leaves a fifth of the memory limit to what Go does not count.
goMemLimit: 400MiB
# This takes the place of a CPU limit, whose throttling would stall streams.
goMaxProcs: 2

# This covers five seconds for the Service to drop the pod, and then limits.drain.
terminationGracePeriodSeconds: 40

state:
  # To use your own Valkey or Redis, name a Secret whose key "url" holds its
  # URL. The chart then runs none.
  urlSecret: ""

valkey:
  image: valkey/valkey:9.1.0
  # This names a Secret whose key "password" holds letters and digits. Without
  # it the chart makes a password and keeps it across upgrades, which a tool
  # that only renders the chart, such as Argo CD, cannot do.
  passwordSecret: ""
  # When it is full, Valkey drops the records that are nearest to expiry.
  maxMemory: 512mb
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      memory: 1Gi # Rewriting the log can need as much again as maxMemory.
  storage: 2Gi
  storageClassName: ""

# These are added to toolsift's pods. Use a volume for skills, and a variable for
# the key of a remote embedder or for OTEL_* settings.
podAnnotations: {}
env: []
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []
