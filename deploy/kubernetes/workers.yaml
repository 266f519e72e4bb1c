# The pods wait for the secret tunefarm-worker, which docs/deploy.md shows how to make. They have no limit of
# processor time, which would distort timings, nor of memory, at which Kubernetes kills a worker with its runner.
---
# Pods share no locks, so a node gets one worker for its processor.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tunefarm-worker
spec:
  replicas: 2
  strategy: {type: Recreate}  # a new pod needs the device that the old one holds
  selector:
    matchLabels: &labels {app.kubernetes.io/name: tunefarm, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 70  # longer than --drain-timeout
      securityContext:
        runAsNonRoot: true
        fsGroup: 7411
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: *labels}
      containers:
        - name: worker
          image: tunefarm
          args: [tunefarm, worker, --invitation, /invitations/worker/invitation,
                 --health-file, /tmp/healthy, --drain-timeout, 60s]
          env:
            - {name: OCL_ICD_VENDORS, value: pocl.icd}
          readinessProbe:
            exec: {command: [sh, -c, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: invitation, mountPath: /invitations/worker, readOnly: true}
      volumes:
        - name: invitation
          secret: {secretName: tunefarm-worker}
---
# One GPU a pod, from NVIDIA's device plugin.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tunefarm-worker-nvidia
spec:
  replicas: 0
  strategy: {type: Recreate}  # a new pod needs the device that the old one holds
  selector:
    matchLabels: &labels {app.kubernetes.io/name: tunefarm, app.kubernetes.io/component: worker-nvidia}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 70  # longer than --drain-timeout
      securityContext:
        runAsNonRoot: true
        fsGroup: 7411
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: tunefarm-nvidia
          args: [tunefarm, worker, --invitation, /invitations/worker/invitation,
                 --health-file, /tmp/healthy, --drain-timeout, 60s]
          env:
            - {name: OCL_ICD_VENDORS, value: nvidia.icd}
          readinessProbe:
            exec: {command: [sh, -c, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: invitation, mountPath: /invitations/worker, readOnly: true}
      volumes:
        - name: invitation
          secret: {secretName: tunefarm-worker}
