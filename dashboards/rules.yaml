# Generated from dashboards/src by `npm run generate`.
# The thresholds come first. To give one model its own, repeat a threshold rule with a `model` label.
# docs/alerts.md explains the rest.
groups:
  - name: parsewatch
    rules:
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: misroute
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: tool_markup_in_reasoning
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: engine_error
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: dropped_output
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: stream_cut
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: eos_leak
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: tool_markup_in_content
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: empty_response
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: malformed_tool_call
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: finish_reason_mismatch
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: protocol_violation
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: gibberish
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: think_marker_leak
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: control_token_leak
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: broken_unicode
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: tokenizer_artifact
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.08)
        labels:
          kind: repetition_loop
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.08)
        labels:
          kind: invalid_tool_arguments
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.08)
        labels:
          kind: invalid_structured_output
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.08)
        labels:
          kind: tool_choice_ignored
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: unreadable
      - record: kind:parsewatch_threshold:ratio
        expr: vector(0.02)
        labels:
          kind: internal_error
      - record: model:parsewatch_responses:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, outcome) (
            (parsewatch_responses_total unless parsewatch_responses_total offset 5m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 5m
            or increase(parsewatch_responses_total[5m])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, outcome, tools) (
            (parsewatch_responses_total{tools="true"} unless parsewatch_responses_total{tools="true"} offset 5m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 5m
            or increase(parsewatch_responses_total{tools="true"}[5m])
          ) > 0
        labels:
          window: 5m
      - record: model:parsewatch_faults:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, kind) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} offset 5m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 5m
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"}[5m])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, kind, tools) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} offset 5m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 5m
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"}[5m])
          ) > 0
        labels:
          window: 5m
      - record: model:parsewatch_faults:increase
        expr: sum by (cluster, namespace, job, reason) (increase(parsewatch_internal_errors_total{reason!~"label_overflow|capture|repair"}[5m])) > 0
        labels:
          window: 5m
          kind: internal_error
      - record: model:parsewatch_responses:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, outcome) (
            (parsewatch_responses_total unless parsewatch_responses_total offset 15m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 15m
            or increase(parsewatch_responses_total[15m])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, outcome, tools) (
            (parsewatch_responses_total{tools="true"} unless parsewatch_responses_total{tools="true"} offset 15m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 15m
            or increase(parsewatch_responses_total{tools="true"}[15m])
          ) > 0
        labels:
          window: 15m
      - record: model:parsewatch_faults:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, kind) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} offset 15m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 15m
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"}[15m])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, kind, tools) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} offset 15m)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 15m
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"}[15m])
          ) > 0
        labels:
          window: 15m
      - record: model:parsewatch_faults:increase
        expr: sum by (cluster, namespace, job, reason) (increase(parsewatch_internal_errors_total{reason!~"label_overflow|capture|repair"}[15m])) > 0
        labels:
          window: 15m
          kind: internal_error
      - record: model:parsewatch_responses:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, outcome) (
            (parsewatch_responses_total unless parsewatch_responses_total offset 1h)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 1h
            or increase(parsewatch_responses_total[1h])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, outcome, tools) (
            (parsewatch_responses_total{tools="true"} unless parsewatch_responses_total{tools="true"} offset 1h)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 1h
            or increase(parsewatch_responses_total{tools="true"}[1h])
          ) > 0
        labels:
          window: 1h
      - record: model:parsewatch_faults:increase
        expr: |-
          sum by (cluster, namespace, job, model, upstream, kind) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"} offset 1h)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 1h
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning"}[1h])
          ) > 0
          or
          sum by (cluster, namespace, job, model, upstream, kind, tools) (
            (parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} unless parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"} offset 1h)
            and ignoring (kind, outcome) parsewatch_anomalies_total{kind="misroute"} offset 1h
            or increase(parsewatch_anomalies_total{kind!~"unexpected_reasoning|missing_reasoning|duplicated_reasoning", tools="true"}[1h])
          ) > 0
        labels:
          window: 1h
      - record: model:parsewatch_faults:increase
        expr: sum by (cluster, namespace, job, reason) (increase(parsewatch_internal_errors_total{reason!~"label_overflow|capture|repair"}[1h])) > 0
        labels:
          window: 1h
          kind: internal_error
      - record: model:parsewatch_faults:increase
        expr: sum without (outcome) (model:parsewatch_responses:increase{outcome="unreadable", tools=""})
        labels:
          kind: unreadable
      - record: model:parsewatch_judged:increase
        expr: |-
          0 * model:parsewatch_faults:increase{kind=~"misroute|dropped_output|empty_response|malformed_tool_call|invalid_tool_arguments|invalid_structured_output|tool_choice_ignored"}
            + on (cluster, namespace, job, model, upstream, tools, window) group_left ()
            sum by (cluster, namespace, job, model, upstream, tools, window) (model:parsewatch_responses:increase{outcome="completed"})
          or
          0 * model:parsewatch_faults:increase{kind=~"tool_markup_in_reasoning|engine_error|stream_cut|eos_leak|tool_markup_in_content|finish_reason_mismatch|protocol_violation|gibberish|think_marker_leak|control_token_leak|broken_unicode|tokenizer_artifact|repetition_loop"}
            + on (cluster, namespace, job, model, upstream, tools, window) group_left ()
            sum by (cluster, namespace, job, model, upstream, tools, window) (model:parsewatch_responses:increase{outcome!="unreadable"})
          or
          0 * model:parsewatch_faults:increase{kind=~"unreadable"}
            + on (cluster, namespace, job, model, upstream, tools, window) group_left ()
            sum by (cluster, namespace, job, model, upstream, tools, window) (model:parsewatch_responses:increase{tools=""})
          or
          0 * model:parsewatch_faults:increase{kind=~"internal_error"}
            + on (cluster, namespace, job, window) group_left ()
            sum by (cluster, namespace, job, window) (model:parsewatch_responses:increase{tools=""})
          or
          model:parsewatch_faults:increase{kind="internal_error"}
      - record: model:parsewatch_faults:ratio
        expr: clamp_max(model:parsewatch_faults:increase / model:parsewatch_judged:increase, 1)
      - record: model:parsewatch_faults:ratio_lower_bound
        expr: |-
          (
            model:parsewatch_faults:ratio * model:parsewatch_judged:increase + 4.5^2 / 2
            - 4.5 * sqrt(model:parsewatch_faults:ratio * (1 - model:parsewatch_faults:ratio) * model:parsewatch_judged:increase + 4.5^2 / 4)
          ) / (model:parsewatch_judged:increase + 4.5^2)
          and model:parsewatch_faults:increase >= 5
      - record: model:parsewatch_threshold:ratio
        expr: |-
          0 * model:parsewatch_faults:ratio + on (kind, model) group_left () max by (kind, model) (kind:parsewatch_threshold:ratio{model!=""})
          or
          0 * model:parsewatch_faults:ratio + on (kind) group_left () max by (kind) (kind:parsewatch_threshold:ratio{model=""})
      - record: model:parsewatch_faults:ratio_in_breach
        expr: |-
          max without (tools, window) (
            model:parsewatch_faults:ratio{window="5m"} > model:parsewatch_threshold:ratio
              and model:parsewatch_faults:ratio_lower_bound{window="5m"} > model:parsewatch_threshold:ratio
            or
            model:parsewatch_faults:ratio{window="15m"} > model:parsewatch_threshold:ratio
              and ignoring (window) model:parsewatch_faults:ratio_lower_bound{window="1h"} > model:parsewatch_threshold:ratio
            or
            model:parsewatch_faults:ratio{window="15m"} > model:parsewatch_threshold:ratio
              and on (cluster, namespace, job, model, upstream, kind, reason) ALERTS{alertname=~"Parsewatch.+", alertstate="firing"}
          )
      - alert: ParsewatchMisrouteRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="misroute"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Answers are arriving as reasoning, so users see blank replies.
          description: "{{ $value | humanizePercentage }} of completed replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) have reasoning but no content and no tool call. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "misroute" }}The think block never closed. If the model never thinks, remove the reasoning parser. Else set both thinking and enable_thinking to false in chat_template_kwargs, or turn on retry.{{ end }}
          runbook_url: docs/runbook.md#parsewatchmisrouteratehigh
      - alert: ParsewatchToolMarkupInReasoningRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="tool_markup_in_reasoning"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Tool calls are left in reasoning as markup, so they never run.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) have tool-call markup in their reasoning. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "tool_markup_in_reasoning" }}The call began before the thought closed. Use this model's own reasoning parser (for DeepSeek V4 on Dynamo, 1.4 or later), or turn on repair.{{ end }}
          runbook_url: docs/runbook.md#parsewatchtoolmarkupinreasoningratehigh
      - alert: ParsewatchEngineErrorRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="engine_error"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The engine is failing in mid-reply, or cannot parse what the model writes.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) end in an error from the engine. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "engine_error" }}Read the engine's message. If it could not parse the output, match its parser to the model's template.{{ end }}
          runbook_url: docs/runbook.md#parsewatchengineerrorratehigh
      - alert: ParsewatchDroppedOutputRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="dropped_output"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The engine is deleting tool calls that it cannot parse, so they never run.
          description: "{{ $value | humanizePercentage }} of completed replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) were billed for tokens that are not in the reply. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "dropped_output" }}The engine deleted a call that it could not parse. Set the tool-call parser that matches this model.{{ end }}
          runbook_url: docs/runbook.md#parsewatchdroppedoutputratehigh
      - alert: ParsewatchStreamCutRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="stream_cut"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Streams are ending in mid-reply while their clients still wait.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) stop with neither a finish nor an error. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "stream_cut" }}The stream ended early. Look for a crash in the engine's log, and for a timeout in each proxy on the way.{{ end }}
          runbook_url: docs/runbook.md#parsewatchstreamcutratehigh
      - alert: ParsewatchEosLeakRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind="eos_leak"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: End-of-sequence tokens are leaking into replies.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) have an end-of-sequence token in their text. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "eos_leak" }}If text follows the token, add it to eos_token_id in generation_config.json. If not, upgrade vLLM to 0.27 or later, stop the server from printing special tokens, or turn on repair.{{ end }}
          runbook_url: docs/runbook.md#parsewatcheosleakratehigh
      - alert: ParsewatchLostOutputRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind=~"tool_markup_in_content|empty_response|malformed_tool_call|finish_reason_mismatch|protocol_violation|gibberish"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Replies are losing their answer or a tool call.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) show {{ $labels.kind }}. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "tool_markup_in_content" }}Enable the tool-call parser that matches this model; if it is set, turn on repair.{{ end }}{{ if eq $labels.kind "empty_response" }}The engine dropped what the model wrote. Look for a failed tool-call parse in its log.{{ end }}{{ if eq $labels.kind "malformed_tool_call" }}Try the request unstreamed; if that works, the tool-call parser's streaming is at fault. If not, check the token limit, and that the parser matches the model.{{ end }}{{ if eq $labels.kind "finish_reason_mismatch" }}If the call was cut, raise the token limit. Else configure a tool-call parser, and have clients trust tool_calls over finish_reason.{{ end }}{{ if eq $labels.kind "protocol_violation" }}Try the request unstreamed, and without the gateways between, to find the one that breaks the format.{{ end }}{{ if eq $labels.kind "gibberish" }}Restart the replica. If it comes back, check the temperature, the quantisation of weights and KV cache, and the context length.{{ end }}
          runbook_url: docs/runbook.md#parsewatchlostoutputratehigh
      - alert: ParsewatchGarbledTextRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind=~"think_marker_leak|control_token_leak|broken_unicode|tokenizer_artifact"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Users are seeing raw markers, broken characters or nonsense in replies.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) show {{ $labels.kind }}. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "think_marker_leak" }}Set the reasoning parser that matches this model; if it is set, turn on repair.{{ end }}{{ if eq $labels.kind "control_token_leak" }}Set the parsers that match this model's chat template, and leave skip_special_tokens at its default.{{ end }}{{ if eq $labels.kind "broken_unicode" }}The detokenizer sent part of a character. Try the request unstreamed, and without the gateways between, to find the layer that splits it.{{ end }}{{ if eq $labels.kind "tokenizer_artifact" }}The engine decodes with the wrong tokenizer. Check tokenizer.json, and the version of transformers.{{ end }}
          runbook_url: docs/runbook.md#parsewatchgarbledtextratehigh
      - alert: ParsewatchUnusableOutputRateHigh
        expr: model:parsewatch_faults:ratio_in_breach{kind=~"repetition_loop|invalid_tool_arguments|invalid_structured_output|tool_choice_ignored"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Replies loop, or break the request's schema or tool choice, more often than a healthy model's do.
          description: "{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) show {{ $labels.kind }}. The rate is over all its requests or over those with tools, whichever is worse."
          first_steps: |-
            1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind {{ $labels.kind }} --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}' --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --vary
            3. Name the cause: parsewatch check http://ENGINE --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}'
            The usual remedy: {{ if eq $labels.kind "repetition_loop" }}Use the sampling settings on the model's card, and check the quantisation and the stop tokens.{{ end }}{{ if eq $labels.kind "invalid_tool_arguments" }}Set strict on the tool, so that an engine that can will hold the model to its schema, or turn on retry.{{ end }}{{ if eq $labels.kind "invalid_structured_output" }}The engine did not enforce the format. Set its reasoning parser, which tells it where the answer starts.{{ end }}{{ if eq $labels.kind "tool_choice_ignored" }}Check that this engine and its tool-call parser support this tool_choice; some drop it in silence.{{ end }}
          runbook_url: docs/runbook.md#parsewatchunusableoutputratehigh
      - alert: ParsewatchBlind
        expr: model:parsewatch_faults:ratio_in_breach{kind=~"unreadable|internal_error"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Parsewatch cannot judge some replies, so the other alerts may miss a fault.
          description: '{{ if eq $labels.kind "unreadable" }}{{ $value | humanizePercentage }} of replies from {{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) are unreadable.{{ else }}Internal errors with reason {{ $labels.reason }} amount to {{ $value | humanizePercentage }} of replies in job {{ $labels.job }}.{{ end }}'
          first_steps: '{{ if eq $labels.kind "unreadable" }}Save one reply with curl, and run parsewatch scan on it.{{ else }}Set OTEL_LOG_LEVEL=warn in one replica, and read the logged error.{{ end }}'
          runbook_url: docs/runbook.md#parsewatchblind
      - alert: ParsewatchUpstreamOut
        expr: max by (cluster, namespace, job, model, upstream) (avg_over_time(parsewatch_upstream_out[5m])) > 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A replica harms far more replies than its peers, and the gateway is routing around it.
          description: "{{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }}) gets only trial requests. Its peers carry its load until those are clean."
          first_steps: |-
            1. See what it does wrong: the dashboard's "By kind" table, or parsewatch scan capture.jsonl --upstream='{{ $labels.upstream | reReplaceAll "'" "'\\''" }}'
            2. Compare its image and flags with a sound replica's.
            3. Name the cause: parsewatch check http://THIS_REPLICA --model='{{ $labels.model | reReplaceAll "'" "'\\''" }}' --baseline http://SOUND_REPLICA
          runbook_url: docs/runbook.md#parsewatchupstreamout
      - alert: ParsewatchNoData
        expr: absent(parsewatch_internal_errors_total) and absent(parsewatch_responses_total)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Prometheus holds no Parsewatch counter, so no other Parsewatch alert can fire.
          description: Even an idle gateway reports its counters. None arrives under the names that the rules read.
          first_steps: |-
            1. Query {__name__=~"parsewatch.+"}. Names with dots, or counters with no _total, were translated on the way from OTLP.
            2. If there is nothing, check that the gateway's target is up, or that its exporter runs.
            3. Check that the gateway's own /metrics page holds parsewatch_internal_errors_total.
          runbook_url: docs/runbook.md#parsewatchnodata
