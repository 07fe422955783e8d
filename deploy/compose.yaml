# TOOLSIFT_UPSTREAM=https://api.openai.com/v1 docker compose -f deploy/compose.yaml up
#
# The base URL is http://127.0.0.1:8484/v1 on the host, and
# http://toolsift:8484/v1 for a service that you add to this file.
name: toolsift

services:
  toolsift:
    build: ..
    environment:
      TOOLSIFT_UPSTREAM: ${TOOLSIFT_UPSTREAM:?set it to the base URL that the application used before}
      TOOLSIFT_MODE: ${TOOLSIFT_MODE:-enforce}
      TOOLSIFT_LIMITS_IN_FLIGHT_BYTES: 64MiB
      TOOLSIFT_LIMITS_BODY_BYTES: 16MiB
      GOMEMLIMIT: 400MiB
      GOMAXPROCS: 2
    ports:
      - 127.0.0.1:8484:8484
      - 127.0.0.1:8485:8485
    volumes:
      - cache:/cache
      - state:/state
    mem_limit: 512m
    stop_grace_period: 30s # above limits.drain
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  cache:
  state:
