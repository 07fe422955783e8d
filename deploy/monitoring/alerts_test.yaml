# promtool test rules deploy/monitoring/alerts_test.yaml
#
# In each test the job "bad" must fire the alert, and the others must not.
rule_files: [alerts.yaml]
evaluation_interval: 5m

tests:
  - name: negative savings
    interval: 1m
    input_series:
      - { series: 'toolsift_cost_tokens_total{job="bad", toolsift="with"}', values: 0+1200x420 }
      - { series: 'toolsift_cost_tokens_total{job="bad", toolsift="without"}', values: 0+1000x420 }
      - { series: 'toolsift_plans_total{job="bad"}', values: 0+10x420 }
      - { series: 'toolsift_cost_tokens_total{job="even", toolsift="with"}', values: 0+1010x420 }
      - { series: 'toolsift_cost_tokens_total{job="even", toolsift="without"}', values: 0+1000x420 }
      - { series: 'toolsift_plans_total{job="even"}', values: 0+10x420 }
      - { series: 'toolsift_cost_tokens_total{job="quiet", toolsift="with"}', values: 0+1200x420 }
      - { series: 'toolsift_cost_tokens_total{job="quiet", toolsift="without"}', values: 0+1000x420 }
      - { series: 'toolsift_plans_total{job="quiet"}', values: 0+0.1x420 }
    alert_rule_test:
      - alertname: ToolsiftNegativeSavings
        eval_time: 7h
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: toolsift costs more than it saves
              description: >-
                Over six hours the bill was 120% of the estimate without toolsift.
                Check the cache prices under "models" in the config, and the number of searches and repairs.

  - name: recall that falls after two hours
    interval: 1m
    input_series:
      - { series: 'toolsift_called_tools_total{job="bad", first_try="hit"}', values: 0+10x120 1207+7x120 }
      - { series: 'toolsift_called_tools_total{job="bad", first_try="miss"}', values: 0+0x120 3+3x120 }
      - { series: 'toolsift_called_tools_total{job="good", first_try="hit"}', values: 0+19x240 }
      - { series: 'toolsift_called_tools_total{job="good", first_try="miss"}', values: 0+1x240 }
      - { series: 'toolsift_called_tools_total{job="quiet", first_try="miss"}', values: 0+1x240 }
    alert_rule_test:
      - alertname: ToolsiftLowRecall
        eval_time: 2h
      - alertname: ToolsiftLowRecall
        eval_time: 4h
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: The model often has to search for its tools
              description: >-
                Over an hour the first round had 70% of the tools that were called.
                The status page shows which tools are missed. Pin them, or give them a skill.

  - name: reasoning that is lost in the first hour, and again in the third
    interval: 1m
    input_series:
      - { series: 'toolsift_earlier_reasoning_lost_total{job="bad"}', values: _x50 1+0x120 2+0x60 }
      - { series: 'toolsift_earlier_reasoning_lost_total{job="good"}', values: 0+0x240 }
    alert_rule_test:
      - alertname: ToolsiftReasoningLost
        eval_time: 1h
        exp_alerts: &reasoning-lost
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: A model lost its earlier reasoning
              description: >-
                This happens when state is lost during a conversation, or when policy changes.
                Look in the log for a failing state store, and check that all replicas share one.
      - alertname: ToolsiftReasoningLost
        eval_time: 2h
      - alertname: ToolsiftReasoningLost
        eval_time: 3h
        exp_alerts: *reasoning-lost

  - name: rejected calls
    interval: 1m
    input_series:
      - { series: 'toolsift_requests_total{job="bad", outcome="rejected"}', values: 0+1x60 }
      - { series: 'toolsift_requests_total{job="bad", outcome="relayed"}', values: 0+1000x60 }
      - { series: 'toolsift_plans_total{job="bad"}', values: 0+10x60 }
      - { series: 'toolsift_requests_total{job="busy", outcome="rejected"}', values: 0+1x60 }
      - { series: 'toolsift_plans_total{job="busy"}', values: 0+1000x60 }
      - { series: 'toolsift_requests_total{job="quiet", outcome="rejected"}', values: 0+0.1x60 }
      - { series: 'toolsift_plans_total{job="quiet"}', values: 0+0.2x60 }
    alert_rule_test:
      - alertname: ToolsiftRejectedCalls
        eval_time: 1h
        exp_alerts:
          - exp_labels: { job: bad, severity: critical }
            exp_annotations:
              summary: Clients get invalid_tool_call errors
              description: >-
                10% of requests with tools ended in a call that could not be repaired.
                The log's "invalid" field names the tool and the fault.

  - name: a failing state store
    interval: 1m
    input_series:
      - { series: 'toolsift_state_failing{job="bad"}', values: 1+0x60 }
      - { series: 'toolsift_state_failing{job="brief"}', values: 0+0x57 1+0x3 }
    alert_rule_test:
      - alertname: ToolsiftStateFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: State is kept in memory only
              description: Requests still succeed, but a restart would lose what was learnt. The log gives the cause.

  - name: a config that does not reload
    interval: 1m
    input_series:
      - { series: 'toolsift_reload_failing{job="bad", source="config"}', values: 1+0x60 }
      - { series: 'toolsift_reload_failing{job="bad", source="skills"}', values: 0+0x57 1+0x3 }
    alert_rule_test:
      - alertname: ToolsiftReloadFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: { job: bad, source: config, severity: warning }
            exp_annotations:
              summary: A change of the config is not in force
              description: The last good version stays, and a new process may not start. The log and the status page give the cause.
