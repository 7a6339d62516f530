# The whole fleet on one machine. See docs/deploying.md.
name: threadfleet

x-process: &process
  build:
    context: .
    args:
      INSTALL_AGENTS: ${INSTALL_AGENTS:-claude}
  env_file: .env
  environment:
    PORT: "8700"
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379
    THREADFLEET_RECOVERY__GRACE: 20s
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]

services:
  web:
    <<: *process
    command: threadfleet web
    ports: ["127.0.0.1:8700:8700"]
  gateway:
    <<: *process
    command: threadfleet gateway
  worker:
    <<: *process
    command: threadfleet worker
    scale: 2
    mem_limit: 4g
  projector:
    <<: *process
    command: threadfleet projector

  redis:
    image: redis:8
    command: >-
      redis-server --appendonly yes --maxmemory 256mb --maxmemory-policy noeviction
      --requirepass ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 2s
      retries: 30
    volumes: ["redis:/data"]
    restart: unless-stopped

volumes:
  redis:
