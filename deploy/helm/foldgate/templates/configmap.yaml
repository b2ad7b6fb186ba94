apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "foldgate.metadata" . | nindent 2 }}
data:
  foldgate.toml: {{ .Values.config | quote }}
