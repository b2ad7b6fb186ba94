apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "foldgate.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "foldgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "foldgate.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- include "foldgate.pairs" . | trim | nindent 8 }}
        {{- end }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
        {{- if not .Values.podMonitor.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- include "foldgate.pairs" . | trim | nindent 8 }}
        {{- end }}
    spec:
      # The last ten seconds are for sending the last spans.
      terminationGracePeriodSeconds: {{ add .Values.deregisterSeconds .Values.drainSeconds 10 }}
      serviceAccountName: {{ include "foldgate.serviceAccount" . | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "foldgate.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: foldgate
          image: "{{ .Values.image.repository }}:{{ include "foldgate.text" (.Values.image.tag | default .Chart.AppVersion) }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - { name: FOLDGATE_CONFIG, value: /etc/foldgate/config/foldgate.toml }
            - { name: FOLDGATE_LISTEN, value: "[::]:8080" }
            - { name: FOLDGATE_METRICS_LISTEN, value: "[::]:9090" }
            - { name: FOLDGATE_DRAIN, value: "{{ .Values.drainSeconds }}s" }
            - name: FOLDGATE_REDIS_URL
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.existingSecret }}, key: redis-url }
            - name: FOLDGATE_AUTH_SECRET
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.existingSecret }}, key: auth-secret, optional: true }
            {{- range $key := list "url" "after" "size" }}
            {{- with get ($.Values.archive | default dict) $key }}
            - { name: FOLDGATE_ARCHIVE_{{ upper $key }}, value: {{ include "foldgate.text" . | quote }} }
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with (.Values.archive).existingSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ quote .Values.deregisterSeconds }}]
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/foldgate/config, readOnly: true }
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "foldgate.name" . }} }
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
