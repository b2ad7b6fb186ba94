{{- define "foldgate.name" -}}
{{- ternary .Release.Name (printf "%s-foldgate" .Release.Name) (contains "foldgate" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "foldgate.serviceAccount" -}}
{{- /* `helm upgrade --reuse-values` keeps an older chart's values, so any that came later may be absent. */}}
{{- (.Values.serviceAccount).name | default (ternary "default" (include "foldgate.name" .) (not (.Values.serviceAccount).create)) }}
{{- end }}

{{- define "foldgate.selector" -}}
app.kubernetes.io/name: foldgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "foldgate.metadata" -}}
name: {{ include "foldgate.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "foldgate.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* A value as text. Helm reads 20261226 in a values file as a float, and prints it as 2.0261226e+07. */}}
{{- define "foldgate.text" -}}
{{- kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{- /* Labels or annotations, whose values must be strings. */}}
{{- define "foldgate.pairs" -}}
{{- range $name, $value := . }}
{{ $name }}: {{ include "foldgate.text" $value | quote }}
{{- end }}
{{- end }}
