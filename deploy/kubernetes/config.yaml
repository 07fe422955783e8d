version: 1
upstream: https://api.openai.com/v1
# The containers of a pod share its loopback, and nobody else needs the proxy.
listen: 127.0.0.1:8484
# The kubelet and Prometheus call the pod's own address.
admin_listen: :8485
skills: /skills

limits:
  # These fit the memory limit in sidecar.yaml. Raise them together with it.
  in_flight_bytes: 64MiB
  body_bytes: 16MiB
  drain: 25s
