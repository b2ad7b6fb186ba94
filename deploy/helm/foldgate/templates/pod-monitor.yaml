{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "foldgate.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- include "foldgate.pairs" . | trim | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "foldgate.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
