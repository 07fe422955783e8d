# Prometheus alert rules for toolsift. alerts_test.yaml tests them.
#
# The ratios wait for enough traffic, so that one odd conversation pages nobody.
groups:
  - name: toolsift
    rules:
      - alert: ToolsiftNegativeSavings
        expr: |
          sum by (job) (increase(toolsift_cost_tokens_total{toolsift="with"}[6h]))
            / sum by (job) (increase(toolsift_cost_tokens_total{toolsift="without"}[6h])) > 1.02
          and sum by (job) (increase(toolsift_plans_total[6h])) >= 200
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: toolsift costs more than it saves
          description: >-
            Over six hours the bill was {{ $value | humanizePercentage }} of the estimate without toolsift.
            Check the cache prices under "models" in the config, and the number of searches and repairs.

      - alert: ToolsiftLowRecall
        expr: |
          1 - sum by (job) (increase(toolsift_called_tools_total{first_try="miss"}[1h]))
            / sum by (job) (increase(toolsift_called_tools_total[1h])) < 0.85
          and sum by (job) (increase(toolsift_called_tools_total[1h])) >= 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The model often has to search for its tools
          description: >-
            Over an hour the first round had {{ $value | humanizePercentage }} of the tools that were called.
            The status page shows which tools are missed. Pin them, or give them a skill.

      # A new pod can count a loss before its first scrape, so the second line looks for new series.
      - alert: ToolsiftReasoningLost
        expr: |
          sum by (job) (increase(toolsift_earlier_reasoning_lost_total[30m])) > 0
          or sum by (job) (toolsift_earlier_reasoning_lost_total unless toolsift_earlier_reasoning_lost_total offset 30m) > 0
        labels:
          severity: warning
        annotations:
          summary: A model lost its earlier reasoning
          description: >-
            This happens when state is lost during a conversation, or when policy changes.
            Look in the log for a failing state store, and check that all replicas share one.

      - alert: ToolsiftRejectedCalls
        expr: |
          sum by (job) (increase(toolsift_requests_total{outcome="rejected"}[30m]))
            / sum by (job) (increase(toolsift_plans_total[30m])) > 0.02
          and sum by (job) (increase(toolsift_requests_total{outcome="rejected"}[30m])) >= 5
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Clients get invalid_tool_call errors
          description: >-
            {{ $value | humanizePercentage }} of requests with tools ended in a call that could not be repaired.
            The log's "invalid" field names the tool and the fault.

      - alert: ToolsiftStateFailing
        expr: sum by (job) (toolsift_state_failing) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: State is kept in memory only
          description: Requests still succeed, but a restart would lose what was learnt. The log gives the cause.

      - alert: ToolsiftReloadFailing
        expr: sum by (job, source) (toolsift_reload_failing) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A change of the {{ $labels.source }} is not in force
          description: The last good version stays, and a new process may not start. The log and the status page give the cause.
