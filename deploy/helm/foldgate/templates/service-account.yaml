{{- if (.Values.serviceAccount).create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata := include "foldgate.metadata" . | fromYaml }}
  {{- $_ := set $metadata "name" (include "foldgate.serviceAccount" .) }}
  {{- toYaml $metadata | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
# Workload identity mounts a token of its own.
automountServiceAccountToken: false
{{- end }}
