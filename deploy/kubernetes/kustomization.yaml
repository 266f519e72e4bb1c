apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coordinator.yaml, workers.yaml]
# Name your copy of deploy/Dockerfile's image here.
images:
  - {name: tunefarm, newName: tunefarm, newTag: 0.1.0}
