apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coordinator.yaml, workers.yaml]
# Name your copies of deploy/Dockerfile's images here.
images:
  - {name: tunefarm, newName: tunefarm, newTag: 0.1.0}
  - {name: tunefarm-nvidia, newName: tunefarm-nvidia, newTag: 0.1.0}
