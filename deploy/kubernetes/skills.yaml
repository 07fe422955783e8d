# This gives the sidecar a folder of skills. Leave it out if you have none.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  template:
    spec:
      initContainers:
        - name: toolsift
          volumeMounts:
            - name: toolsift-skills
              mountPath: /skills
              readOnly: true
      volumes:
        - name: toolsift-skills
          configMap:
            name: toolsift-skills
            items: # A key cannot hold a slash, so each file gets its path here.
              - key: get_weather.md
                path: get_weather/SKILL.md
