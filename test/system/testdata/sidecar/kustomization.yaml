apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [labelled.yaml, unlabelled.yaml]
components: [../../../../deploy/sidecar]
