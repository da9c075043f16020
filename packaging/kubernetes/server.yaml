# A dagferry server that runs its jobs in its own namespace. It needs role.yaml.
# Put your image in all three places. After a change to the settings, restart the StatefulSet.
apiVersion: v1
kind: ConfigMap
metadata:
  name: dagferry
data:
  dagferry.toml: |
    [kubernetes]
    image = "registry.example.com/dagferry:TAG"
    listen = "0.0.0.0:8082"
    address = "dagferry:8082"
    default = true
    pod_template = "pod.yaml"
    max_cpu = "4"
    max_memory = "8Gi"
  pod.yaml: |
    spec:
      containers:
        - name: job
          resources:
            requests: {cpu: 100m, memory: 128Mi}
  global.properties: |
    # Properties that every job sees.
---
apiVersion: v1
kind: Service
metadata:
  name: dagferry
spec:
  selector:
    app.kubernetes.io/name: dagferry
  # Running jobs must reach the server even while it can start no new ones.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8081}
    - {name: pods, port: 8082}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: dagferry
spec:
  # A home has one engine.
  replicas: 1
  serviceName: dagferry
  selector:
    matchLabels:
      app.kubernetes.io/name: dagferry
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dagferry
      annotations:
        kubectl.kubernetes.io/default-container: server
    spec:
      serviceAccountName: dagferry
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # In the home, the settings are hidden from local jobs.
      initContainers:
        - name: settings
          image: registry.example.com/dagferry:TAG
          command: [sh, -ec, "mkdir -p /var/lib/dagferry/home; cp /etc/dagferry/* /var/lib/dagferry/home"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/dagferry}
            - {name: settings, mountPath: /etc/dagferry}
      containers:
        - name: server
          image: registry.example.com/dagferry:TAG
          env:
            # The volume's root belongs to root.
            - {name: DAGFERRY_HOME, value: /var/lib/dagferry/home}
          ports:
            - {name: http, containerPort: 8081}
            - {name: pods, containerPort: 8082}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/dagferry}
      volumes:
        - name: settings
          configMap: {name: dagferry}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
