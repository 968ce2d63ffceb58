{{- /* `helm test` runs this pod, and fails if `parsewatch check` does. */}}
{{- $check := .Values.check | default dict }}
{{- if $check.enabled }}
{{- $proxy := .Values.proxy }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "parsewatch.name" . }}-check
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict "app.kubernetes.io/component" "check") (include "parsewatch.labels" . | fromYaml) | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  {{- include "parsewatch.pod" . | nindent 2 }}
  containers:
    - name: check
      args:
        - check
        - {{ $check.url | default $proxy.upstream | required "check.enabled needs check.url or proxy.upstream" | quote }}
        {{- range $check.skip }}
        - --skip
        - {{ quote . }}
        {{- end }}
        {{- with $check.maxTokens }}
        - --max-tokens
        - {{ int . | quote }}
        {{- end }}
        {{- range $check.extraArgs }}
        - {{ quote . }}
        {{- end }}
      {{- with $check.env }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include "parsewatch.container" . | nindent 6 }}
{{- end }}
