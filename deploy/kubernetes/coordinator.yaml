apiVersion: v1
kind: Service
metadata:
  name: tunefarm-coordinator
spec:
  selector: {app.kubernetes.io/name: tunefarm, app.kubernetes.io/component: coordinator}
  ports:
    - {name: tunefarm, port: 7411}
---
# Whoever writes to Redis can run code on the workers, so it listens only on a socket in this pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tunefarm-coordinator
spec:
  serviceName: tunefarm-coordinator
  replicas: 1  # each would have a store of its own
  selector:
    matchLabels: &labels {app.kubernetes.io/name: tunefarm, app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7411
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: tunefarm
          args: [tunefarm, coordinator, --redis, "unix:///sockets/redis.sock",
                 --listen, "tcp://0.0.0.0:7411", --advertise, "tcp://tunefarm-coordinator:7411"]
          ports:
            - {name: tunefarm, containerPort: 7411}
          readinessProbe:
            exec: {command: [tunefarm, status]}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: sockets, mountPath: /sockets}
            - {name: data, mountPath: /var/lib/tunefarm, subPath: coordinator}
        - name: redis
          image: tunefarm
          args: [redis-server, --port, "0", --unixsocket, /sockets/redis.sock, --dir, /store,
                 --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
          readinessProbe:
            exec: {command: [redis-cli, -e, -s, /sockets/redis.sock, ping]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext: *unprivileged
          volumeMounts:
            - {name: sockets, mountPath: /sockets}
            - {name: data, mountPath: /store, subPath: redis}
      volumes:
        - {name: sockets, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
