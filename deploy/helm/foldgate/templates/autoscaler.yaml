{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "foldgate.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "foldgate.name" . }} }
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .Values.autoscaling.cpuUtilization }} }
    {{- with .Values.autoscaling.viewersPerPod }}
    - type: Pods
      pods:
        metric: { name: foldgate_viewers }
        target: { type: AverageValue, averageValue: "{{ int . }}" }
    {{- end }}
  behavior:
    # A pod that goes hands its viewers to the others, so they go one at a time.
    scaleDown:
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
{{- end }}
