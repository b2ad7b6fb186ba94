image:
  # Build the repository's Dockerfile, and push it to a registry of yours.
  repository: foldgate
  # The default is the chart's appVersion. Quote one such as 1.10 or 0123, which YAML reads as another number.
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
  # Erases each session that has had no entry for this long; see docs/erasing.md.
  # erase-after = "30d"

# Moves logs from Redis to object storage, and turns the index on. These beat `config`, and an empty
# one is left to it.
archive:
  # Such as s3://bucket/prefix, gs://bucket/prefix or az://container/prefix. The bucket must exist.
  url: ""
  # `archive-after`; the default is 1h.
  after: ""
  # `archive-size`; the default is 16MiB.
  size: ""
  # A Secret whose keys become variables, such as AWS_ACCESS_KEY_ID, GOOGLE_SERVICE_ACCOUNT_KEY or
  # AZURE_STORAGE_ACCOUNT_KEY. Workload identity needs none; see `serviceAccount`.
  existingSecret: ""

serviceAccount:
  create: false
  # The default is the name of the chart's other objects if `create` is set, and otherwise the
  # namespace's default account.
  name: ""
  # For workload identity: eks.amazonaws.com/role-arn, iam.gke.io/gcp-service-account or
  # azure.workload.identity/client-id. Azure also needs `azure.workload.identity/use: "true"` in
  # `podLabels`.
  annotations: {}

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

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
