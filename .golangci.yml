version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports go one way, in the order that docs/architecture.md gives. Each rule
    # names a folder, and then the folders to its right, which may not import it.
    depguard:
      rules:
        proxy:
          deny: [{pkg: toolsift/proxy}]
          files: ["${base-path}/internal/{exchange,config,telemetry,plan,catalog,session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        exchange:
          deny: [{pkg: toolsift/internal/exchange}]
          files: ["${base-path}/internal/{config,telemetry,plan,catalog,session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        config:
          deny: [{pkg: toolsift/internal/config}]
          files: ["${base-path}/internal/{telemetry,plan,catalog,session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        telemetry:
          deny: [{pkg: toolsift/internal/telemetry}]
          files: ["${base-path}/internal/{plan,catalog,session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        plan:
          deny: [{pkg: toolsift/internal/plan}]
          files: ["${base-path}/internal/{catalog,session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        catalog:
          deny: [{pkg: toolsift/internal/catalog}]
          files: ["${base-path}/internal/{session,upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        session:
          deny: [{pkg: toolsift/internal/session}]
          files: ["${base-path}/internal/{upstream,skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        upstream:
          deny: [{pkg: toolsift/internal/upstream}]
          files: ["${base-path}/internal/{skills,policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        skills:
          deny: [{pkg: toolsift/internal/skills}]
          files: ["${base-path}/internal/{policy,profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        policy:
          deny: [{pkg: toolsift/internal/policy}]
          files: ["${base-path}/internal/{profile,guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        profile:
          deny: [{pkg: toolsift/internal/profile}]
          files: ["${base-path}/internal/{guard,model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        guard:
          deny: [{pkg: toolsift/internal/guard}]
          files: ["${base-path}/internal/{model,state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        model:
          deny: [{pkg: toolsift/internal/model}]
          files: ["${base-path}/internal/{state,body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        state:
          deny: [{pkg: toolsift/internal/state}]
          files: ["${base-path}/internal/{body,text}/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        body:
          deny: [{pkg: toolsift/internal/body}]
          files: ["${base-path}/internal/text/**", "${base-path}/rewrite/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        rewrite:
          deny: [{pkg: toolsift/rewrite}]
          files: ["${base-path}/internal/text/**", "${base-path}/routing/**", "!$test", "!**/*test/*.go"]
        routing:
          deny: [{pkg: toolsift/routing}]
          files: ["${base-path}/internal/text/**", "${base-path}/rewrite/**", "!$test", "!**/*test/*.go"]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
