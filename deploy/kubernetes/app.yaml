# This stands for your application. The three commented settings are all that it needs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  labels:
    toolsift: sidecar # This asks for the sidecar.
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: app
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app
    spec:
      # A sidecar gets SIGTERM once the application has exited, so this covers
      # the application's usual 30 seconds and then limits.drain.
      terminationGracePeriodSeconds: 60
      containers:
        - name: app
          image: registry.example.com/app:1.0.0
          env:
            - name: OPENAI_BASE_URL # The application calls toolsift instead of the API.
              value: http://127.0.0.1:8484/v1
