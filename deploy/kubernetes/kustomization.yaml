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

# The names are fixed, so running pods reload a changed setting or skill. For a
# setting that needs a restart, which the log names, use kubectl rollout restart.
configMapGenerator:
  - name: toolsift-config
    options:
      disableNameSuffixHash: true
    files:
      - config.yaml
  - name: toolsift-skills
    options:
      disableNameSuffixHash: true
    files:
      - get_weather.md=skills/get_weather/SKILL.md
