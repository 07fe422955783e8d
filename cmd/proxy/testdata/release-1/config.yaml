# The release's config.example.yaml, with its commented examples turned on.
version: 1
upstream: ""
upstreams: {}
listen: 127.0.0.1:8484
admin_listen: 127.0.0.1:8485
mode: enforce
skills: ""
state: ""
log_level: info

routing:
  planner: true
  learn: true
  strategy: fused
  top_k: 0
  token_budget: 6000
  index_tokens: 4000
  small_catalog: 12
  pinned: []
  on_no_match: required
  guidance: false
  synonyms: []
  cascade:
    candidates: 20
    top: 5
    threshold: 0.45

embeddings:
  enabled: true
  model: ""
  url: ""
  api_key_env: ""
  timeout: 2s

guard:
  report_only: false
  invented: repair
  on_failure: reject
  history: count
  text_calls: true
  undeclared: []

replies:
  usage: last
  heartbeat: 5s
models:
  - match: "gpt-*"
    input_price: 2
    currency: USD
    cache_read_price: 0.1
    cache_write_price: 1.25
    cache_write_hour_price: 2
    output_price: 4
    cache: shared
    max_tools: 128
    signed_reasoning: false
    late_tools: true
tools:
  - match: "billing_*"
    tags: {domain: [finance], capability: [update]}
    route: finance.billing
    keywords: [invoice, refund]
    risk: write
    scope: [support]
    requires: [find_customer]
    grounded: [amount]
    own: false
    validate: open
  - match: "refund_*"
    family: refund

policy:
  tenant_header: ""
  unknown: support
  tenants:
    - name: support
      key_sha256: [2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b]
      allow: ["billing_*", "find_*"]
      deny: ["*_delete"]
      max_risk: write

trace:
  file: ""
  text: false
  max_bytes: 100MiB

limits:
  body_bytes: 64MiB
  in_flight_bytes: 256MiB
  cache_bytes: 160MiB
  held_bytes: 16MiB
  tools: 10000
  json_depth: 512
  repairs: 2
  searches: 2
  upstream_silence: 10m
  drain: 25s
