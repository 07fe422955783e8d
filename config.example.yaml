# Every setting of toolsift, at its default. Copy what you need to change.
# Flags outrank TOOLSIFT_* variables, which outrank this file: docs/configuration.md.
# A running proxy reloads the file, and logs the changes that need a restart.

# The version of this file's format.
version: 1
# The base URL that the application used before, such as https://api.openai.com/v1. `serve` needs it.
upstream: ""
# More upstreams, each served under /NAME/, as in {openai: "https://api.openai.com/v1", anthropic: "https://api.anthropic.com"}.
upstreams: {}
# Hosts of upstreams, or globs, to which toolsift signs requests with its own AWS credentials, as in ["bedrock-runtime.*.amazonaws.com"].
# Whoever reaches `listen` can then use those credentials there. A request with a Bedrock API key needs no signing.
aws_signing: []
# Where the application connects. Widen it only if the application runs on another host.
listen: 127.0.0.1:8484
# Health, metrics and the status page. Use :8485 where probes come from outside, as in Kubernetes.
admin_listen: 127.0.0.1:8485
# shadow changes no byte and records what enforce would have done: try it first on live traffic.
mode: enforce
# The share of new conversations, from 0 to 1, that get every tool, so that the saving is measured. They cost what they would without toolsift.
control_share: 0
# A folder of skills, to teach toolsift what tool descriptions leave out: docs/skills.md.
skills: ""
# Where what was learnt is kept: a folder, a valkey:// or redis:// URL for replicas to share, or memory.
# Empty means the user's state folder: docs/state.md.
state: ""
# debug, info, warn or error. warn drops the line for each request.
log_level: info

routing:
  # false sends plain top-K on every request, whatever that does to the provider's prompt cache.
  planner: true
  # false stops the ranker from learning which requests lead to which calls, and from using what it has learnt.
  learn: true
  # cascade lets keywords nominate and embeddings choose, where fused lets either find a tool.
  strategy: fused
  # The most tools in any round, beside the required ones, for a model that copes only with a few. 0 adapts to the request.
  top_k: 0
  # The most tokens of those tools' definitions. At 0 a pick takes up to 6000, and a search or a cache may add to it.
  token_budget: 0
  # The most tokens for the index of held-back tools in find_tools. Raise it for a very large catalog.
  index_tokens: 4000
  # A catalog with at most this many tools is sent whole. Lower it to filter those too.
  small_catalog: 12
  # Names or globs of tools to send always, such as those that the system prompt relies on.
  pinned: []
  # When no tool fits: required sends only what must be kept; or everything; or out_of_scope, which tells the model to say so.
  on_no_match: required
  # true adds each skill's "Use when" and "Do not use when" to its description, if the model confuses similar tools.
  guidance: false
  # Groups of words that mean the same to your users, such as [[invoice, bill, 发票]].
  synonyms: []
  cascade:
    # How many tools keywords nominate. Raise it if `toolsift eval` shows that keywords lose tools.
    candidates: 20
    # The most tools that the cascade picks. Raise it for requests with several intents.
    top: 5
    # The calibrated similarity that a tool must reach. `toolsift eval` shows the scores.
    threshold: 0.45

embeddings:
  # false ranks by tags and keywords alone, and needs no model.
  enabled: true
  # A name on the Hugging Face hub or a folder; with url, the remote model's name. Empty means the multilingual
  # ibm-granite/granite-embedding-107m-multilingual.
  model: ""
  # An OpenAI-compatible embeddings service to use instead of a model in this process. It receives users' text.
  url: ""
  # The name of the variable that holds that service's key, if it needs one.
  api_key_env: ""
  # How long a request waits for the model or the service before keywords alone rank it.
  timeout: 2s

guard:
  # true counts invalid calls and delivers them all the same, to see what the guard would do.
  report_only: false
  # strip removes an invented parameter without asking the model again: faster, but the call may then mean something else.
  invented: repair
  # pass delivers a call that is still invalid after the last repair, for an application that validates calls itself.
  on_failure: reject
  # refuse answers 400 to a history with an invalid call. That call already ran, and the conversation is stranded.
  history: count
  # false leaves a call that the model writes as text, such as <tool_call>…</tool_call>, in the text, for an application that parses it.
  text_calls: true
  # Names or globs of tools that the application runs without declaring them, such as "mcp__*". Their calls pass unvalidated, but under policy.
  undeclared: []

replies:
  # last reports the last round's input and all rounds' output. Use sum if the application bills from usage.
  usage: last
  # How often a stream gets a keep-alive while calls are held. Keep it below every idle time-out on the way.
  heartbeat: 5s

# Terms of the models whose names match a glob. For each key, the first entry that states it wins.
models: []
#  - match: "gpt-*"
#    input_price: 2            # money for a million ordinary input tokens; well-known models have a list price
#    currency: USD
#    cache_read_price: 0.1     # the other prices are multiples of input_price
#    cache_write_price: 1.25
#    cache_write_hour_price: 2
#    output_price: 4
#    cache: shared             # for an upstream whose usage has no cache figures: none, conversation or shared
#    max_tools: 128            # the most tools that the upstream accepts
#    context_window: 8192      # in tokens, for an upstream that does not tell it
#    small: true               # send it few tools; by default told from its name, its server and its calls
#    signed_reasoning: false   # true if reasoning is signed over the tool list, which then must not change
#    late_tools: true          # load tools inside the conversation; by default only for models known to take them

# What you say about the tools whose names match a glob: docs/skills.md.
tools: []
#  - match: "billing_*"
#    tags: {domain: [finance], capability: [update]}
#    route: finance.billing
#    keywords: [invoice, refund]
#    risk: write
#    scope: [support]
#    requires: [find_customer]
#    grounded: [amount]
#    own: false
#    validate: open   # for a wrong schema: open lets undeclared parameters pass, off skips the schema
#  - match: "refund_*"
#    family: refund

policy:
  # A header that names the tenant. Set it only behind a gateway that overwrites that header: docs/policy.md.
  tenant_header: ""
  # What a caller who is no tenant gets: a tenant's name, or reject. It must be stated once there are tenants.
  unknown: ""
  # Groups of callers, to limit the tools that each may use.
  tenants: []
#    - name: support
#      key_sha256: [2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b]
#      allow: ["billing_*", "find_*"]
#      deny: ["*_delete"]
#      max_risk: write
#      confirms_itself: false
  # The wording of a confirmation, with {call} where the call is shown. Empty follows the user's language.
  question: ""
  # Paths that may pass under a policy although toolsift cannot check them, such as "/v1/fine_tuning/*".
  unchecked_routes: []

trace:
  # A JSON Lines file of routing decisions, for `toolsift report`: docs/evaluation.md.
  file: ""
  # true also stores users' text and tool definitions, which keyword suggestions and exported cases need.
  text: false
  # The most that the file and its one predecessor hold together. Raise it to keep a longer history.
  max_bytes: 100MiB

limits:
  # The largest request with tools, after decompression. Raise it for long histories with images.
  # A request without tools may take half of in_flight_bytes, if that is more.
  body_bytes: 64MiB
  # The most request bytes held at once. Keep it well under the container's memory limit.
  # A quarter as much again holds recent histories, so that they are read only once.
  in_flight_bytes: 256MiB
  # The most memory for indexed catalogs and recent messages. Raise it if callers send more than about 20,000 different tools.
  cache_bytes: 160MiB
  # The most bytes of tool calls held for one reply. Raise it if calls carry whole files.
  held_bytes: 16MiB
  # The most tools in one request.
  tools: 10000
  # The deepest JSON nesting in a request.
  json_depth: 512
  # Hidden rounds to repair invalid calls. Each costs one more model call; 0 fails at once.
  repairs: 2
  # Hidden rounds to search for tools. 0 turns find_tools off, and a tool that was not sent is then lost.
  searches: 2
  # How long the upstream may say nothing. Raise it for models that think longer without streaming.
  upstream_silence: 10m
  # How long open requests get after SIGTERM. Keep it below the pod's grace period.
  drain: 25s
