{{/* The proxy's command line. `helm upgrade --reuse-values` brings no defaults for newer values, so each may be missing. */}}
{{- define "parsewatch.proxyArgs" -}}
{{- $proxy := .Values.proxy }}
{{- $extra := $proxy.extraArgs | default list }}
{{- $repair := $proxy.repair | default dict }}
{{- $retry := $proxy.retry | default dict }}
{{- $args := list "proxy" "--upstream" $proxy.upstream "--host" "0.0.0.0" "--port" 8080 "--metrics-port" 9464 "--drain-seconds" (int $proxy.drainSeconds) }}

{{- /* What the chart scrapes must be served, whatever the OTEL_* variables say. */}}
{{- if and $proxy.serviceMonitor.enabled (not (regexMatch "(?m)^--metrics(=|$)" (join "\n" $extra))) }}
  {{- $args = concat $args (list "--metrics" "both") }}
{{- end }}

{{- with $proxy.upstreamHeader }}{{ $args = concat $args (list "--upstream-header" .) }}{{ end }}
{{- with $proxy.modelFrom }}{{ $args = concat $args (list "--model-from" .) }}{{ end }}
{{- range $name, $header := $proxy.attributes }}
  {{- $args = concat $args (list "--attribute" (printf "%s=%s" $name $header)) }}
{{- end }}

{{- range $feature, $known := .Files.Get "files/kinds.yaml" | fromYaml }}
  {{- range (get $proxy $feature | default dict).kinds }}
    {{- if not (has . $known) }}
      {{- fail (printf "proxy.%s.kinds: %q is not one of %s" $feature . (join ", " $known)) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if $repair.enabled }}
  {{- $args = append $args "--repair" }}
  {{- range $repair.kinds }}{{ $args = concat $args (list "--repair-kind" .) }}{{ end }}
  {{- range $repair.tools }}{{ $args = concat $args (list "--repair-tool" .) }}{{ end }}
{{- end }}

{{- if $retry.times }}
  {{- $args = concat $args (list "--retry" (int $retry.times)) }}
  {{- range $retry.kinds }}{{ $args = concat $args (list "--retry-kind" .) }}{{ end }}
  {{- with $retry.holdMs }}{{ $args = concat $args (list "--retry-hold-ms" (int .)) }}{{ end }}
  {{- with $retry.stallMs }}{{ $args = concat $args (list "--retry-stall-ms" (int .)) }}{{ end }}
  {{- with $retry.fallback }}{{ $args = concat $args (list "--fallback" .) }}{{ end }}
{{- else if $retry.stallMs }}
  {{- fail "proxy.retry.stallMs needs proxy.retry.times of 1 or more" }}
{{- else if $retry.fallback }}
  {{- fail "proxy.retry.fallback needs proxy.retry.times of 1 or more" }}
{{- end }}

{{- concat $args $extra | toStrings | toYaml }}
{{- end -}}
