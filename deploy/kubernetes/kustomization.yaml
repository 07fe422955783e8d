apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - app.yaml

components:
  - ../sidecar

patches:
  - path: skills.yaml

images:
  - name: toolsift
    newName: registry.example.com/toolsift # This is where you pushed the image.
    newTag: dev

configMapGenerator:
  # Its name ends in a hash, so a change of settings rolls the pods.
  - name: toolsift-config
    files:
      - config.yaml
  # Its name is fixed, so running pods reload a changed skill.
  - name: toolsift-skills
    options:
      disableNameSuffixHash: true
    files:
      - get_weather.md=skills/get_weather/SKILL.md
