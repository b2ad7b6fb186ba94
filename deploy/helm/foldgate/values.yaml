image:
  # Build the repository's Dockerfile, and push it to a registry of yours.
  repository: foldgate
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret with the key `redis-url`, and `auth-secret` unless `config` sets another kind of auth.
existingSecret: foldgate

# The settings file, plugins included; config/foldgate.toml lists every key. A change rolls the pods.
config: |
  log-format = "json"
  # Half of the memory limit below, which leaves room for viewers and loads.
  max-session-memory = "1 GiB"
  max-viewers = 20000
  # Live lists and the activity stream, which write to Redis; see docs/lists.md.
  # index = true

# More variables, such as OTEL_EXPORTER_OTLP_ENDPOINT, and files, such as a public key or a CA.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# A pod that is told to stop serves on for `deregisterSeconds`, while load balancers drop it. It then
# ends its streams at random moments within `drainSeconds`.
deregisterSeconds: 5
drainSeconds: 20

# Used when autoscaling is off.
replicas: 2

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuUtilization: 70
  # Idle viewers use no CPU. This scales on them too, and needs an adapter that serves the
  # `foldgate_viewers` metric to Kubernetes.
  viewersPerPod: null

disruptionBudget:
  enabled: true
  maxUnavailable: 1

resources:
  requests: { cpu: 500m, memory: 1Gi }
  limits: { memory: 2Gi }

service:
  type: ClusterIP
  port: 80
  # `kubernetes.io/h2c` makes a Gateway API load balancer use HTTP/2.
  appProtocol: http
  annotations: {}

# For the Prometheus Operator. Without it, the pods carry prometheus.io annotations.
podMonitor:
  enabled: false
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
