# Generated from dashboards/src by `npm run generate`.
# Copy the inner route and the inhibit rules into your own configuration: the receiver here notifies nobody.
route:
  receiver: default
  routes:
    - matchers:
        - alertname=~"Parsewatch.+"
      group_by:
        - cluster
        - namespace
        - job
        - model
        - upstream
        - severity
      group_wait: 30s
      group_interval: 15m
      routes:
        - matchers:
            - alertname=~"ParsewatchBlind"
          group_by:
            - cluster
            - namespace
            - job
            - alertname
        - matchers:
            - severity!="critical"
          group_wait: 5m
inhibit_rules:
  - source_matchers:
      - alertname=~"ParsewatchMisrouteRateHigh"
      - severity="critical"
    target_matchers:
      - alertname=~"ParsewatchToolMarkupInReasoningRateHigh"
    equal:
      - cluster
      - namespace
      - job
      - model
      - upstream
  - source_matchers:
      - alertname=~"ParsewatchMisrouteRateHigh|ParsewatchToolMarkupInReasoningRateHigh|ParsewatchEngineErrorRateHigh|ParsewatchDroppedOutputRateHigh|ParsewatchStreamCutRateHigh"
      - severity="critical"
    target_matchers:
      - alertname=~"ParsewatchEosLeakRateHigh|ParsewatchLostOutputRateHigh|ParsewatchGarbledTextRateHigh|ParsewatchUnusableOutputRateHigh"
    equal:
      - cluster
      - namespace
      - job
      - model
      - upstream
receivers:
  - name: default
