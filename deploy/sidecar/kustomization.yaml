# Adds toolsift, as a native sidecar, to every Deployment that has the label
# toolsift: sidecar. It changes nothing that the Deployment already has.
#
# Your kustomization provides the image's name, and a ConfigMap toolsift-config
# with the key config.yaml. ../kubernetes is an example.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: sidecar.yaml
    target:
      kind: Deployment
      labelSelector: toolsift=sidecar
