apiVersion: apps/v1
kind: Deployment
metadata:
  name: labelled
  labels:
    toolsift: sidecar
  annotations:
    owner: billing
spec:
  template:
    metadata:
      annotations:
        prometheus.io/port: "9090"
    spec:
      terminationGracePeriodSeconds: 300
      initContainers:
        - name: migrate
          image: migrate
      containers:
        - name: worker
          image: worker
      volumes:
        - name: scratch
          emptyDir: {}
