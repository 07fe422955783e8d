apiVersion: apps/v1
kind: Deployment
metadata:
  name: unlabelled
spec:
  template:
    spec:
      containers:
        - name: worker
          image: worker
