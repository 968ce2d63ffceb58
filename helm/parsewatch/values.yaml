# Added to every object. Prometheus and Grafana often select by label: kube-prometheus-stack wants
# `release: <its release name>` on rules and monitors.
labels: {}

# The PrometheusRule, made where the Prometheus operator's API exists. The rules judge every job that
# Prometheus scrapes, so enable them in one release only.
alerts:
  enabled: true
  # Added to every alert, for routing.
  labels: {}
  # Where you keep a copy of the runbook. The default is its path in the parsewatch package.
  runbookUrl: docs/runbook.md
  # A threshold is a share of replies: 0.02 is 2%. `models` gives a model, by its exact name, a threshold
  # of its own, as in {"Qwen/Qwen3-32B": 0.05}; 1 mutes that model.
  misrouteRate:
    enabled: true
    severity: critical
    threshold: 0.02
    models: {}
  toolMarkupInReasoningRate:
    enabled: true
    severity: critical
    threshold: 0.02
    models: {}
  engineErrorRate:
    enabled: true
    severity: critical
    threshold: 0.02
    models: {}
  droppedOutputRate:
    enabled: true
    severity: critical
    threshold: 0.02
    models: {}
  streamCutRate:
    enabled: true
    severity: critical
    threshold: 0.02
    models: {}
  eosLeakRate:
    enabled: true
    severity: warning
    threshold: 0.02
    models: {}
  lostOutputRate:
    enabled: true
    severity: warning
    threshold: 0.02
    models: {}
  garbledTextRate:
    enabled: true
    severity: warning
    threshold: 0.02
    models: {}
  # Higher, because a healthy model loops or misses a schema now and then.
  unusableOutputRate:
    enabled: true
    severity: warning
    threshold: 0.08
    models: {}
  blindRate:
    enabled: true
    severity: warning
    threshold: 0.02
    models: {}
  # Fires while a gateway's createHealth() keeps a replica out.
  upstreamOut:
    enabled: true
    severity: critical
  # Fires when Prometheus holds no Parsewatch counter at all.
  noData:
    enabled: true
    severity: warning

# The ConfigMap that Grafana's sidecar loads. Enable it in one release only.
dashboard:
  enabled: true
  labels:
    grafana_dashboard: "1"
  annotations: {}

# A ServiceMonitor for your own gateway. Leave it off if Prometheus already scrapes the gateway.
serviceMonitor:
  enabled: false
  # Labels of the gateway's Service.
  matchLabels: {}
  # Where that Service is. Empty means the release's namespace.
  namespaces: []
  # The name of the Service's port.
  port: http
  path: /metrics
  interval: 30s

# `parsewatch proxy` in front of one engine, for clients that go through no Node gateway.
proxy:
  enabled: false
  # The engine, such as http://vllm:8000.
  upstream: ""
  # Behind a router such as LiteLLM: the reply header that names the replica, for the `upstream` label.
  upstreamHeader: ""
  # "request" labels replies by the request's model, for an upstream that answers under several names.
  modelFrom: ""
  # Request headers to put on spans and in capture, as in {tenant: X-Tenant}. They never reach a metric.
  attributes: {}
  replicas: 2
  # No image is published: build the Dockerfile and push it to your own registry.
  image:
    repository: parsewatch
    # Empty means the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  imagePullSecrets: []
  # The Service's port for clients.
  port: 8080
  # How long open streams may run on after a pod is told to stop. The grace period follows from it.
  drainSeconds: 300
  # Mend faulty replies. No kinds means the default ones; a list replaces them.
  repair:
    enabled: false
    kinds: []
    # The tools that markup may become a call to, as in ["read_*"]. None listed means all.
    tools: []
  # Ask again after a faulty reply, at most `times` more times. Each try is billed.
  retry:
    times: 0
    # No kinds means those that lose the answer or the call.
    kinds: []
    # How long answer text is held back, so that a fault in it can still be retried.
    holdMs: 0
    # Close a stream that sends no text for this long, and treat it as cut. 0 means never.
    stallMs: 0
    # Another engine for the retries, such as http://vllm-stable:8000. It gets the caller's headers.
    fallback: ""
  # More flags, such as ["--capture", "/tmp/capture.jsonl"].
  extraArgs: []
  # Container environment, such as OTEL_EXPORTER_OTLP_ENDPOINT.
  env: []
  # Made where the Prometheus operator's API exists.
  serviceMonitor:
    enabled: true
    interval: 30s
  # No CPU limit, because throttling would stall every open stream.
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 512Mi
  readinessProbe:
    httpGet: { path: /healthz, port: metrics }
    periodSeconds: 5
    timeoutSeconds: 3
  # Patient, because a restart cuts every open stream.
  livenessProbe:
    httpGet: { path: /healthz, port: metrics }
    periodSeconds: 10
    timeoutSeconds: 5
    failureThreshold: 6
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  podAnnotations: {}
  # For a dialects file, or a private certificate authority. /tmp is already writable.
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# `helm test` runs `parsewatch check` on an engine, and fails if the engine does. The pod takes its image,
# resources, volumes and security settings from `proxy`, which need not be enabled.
check:
  enabled: false
  # Empty means proxy.upstream.
  url: ""
  # Scenarios to leave out. "tools" means all that offer tools.
  skip: []
  # The token limit of every request. 0 leaves it to the check.
  maxTokens: 0
  # More flags, such as ["--model", "qwen3"].
  extraArgs: []
  # Container environment, such as PARSEWATCH_API_KEY from a Secret.
  env: []
