# A Render Blueprint. See docs/deploying.md.
envVarGroups:
  - name: threadfleet
    envVars:
      - { key: THREADFLEET_RECOVERY__GRACE, value: 20s }
      - { key: THREADFLEET_WEB__TOKEN, generateValue: true }

services:
  - type: keyvalue
    name: threadfleet-redis
    plan: starter
    maxmemoryPolicy: noeviction
    ipAllowList: []

  - type: web
    name: threadfleet-web
    runtime: docker
    plan: starter
    dockerCommand: threadfleet web
    preDeployCommand: threadfleet doctor --release
    healthCheckPath: /healthz
    envVars: &variables
      - fromGroup: threadfleet
      - key: REDIS_URL
        fromService: { type: keyvalue, name: threadfleet-redis, property: connectionString }

  - type: worker
    name: threadfleet-gateway
    runtime: docker
    plan: starter
    dockerCommand: threadfleet gateway
    envVars: *variables

  - type: worker
    name: threadfleet-worker
    runtime: docker
    plan: pro
    numInstances: 2
    dockerCommand: threadfleet worker
    maxShutdownDelaySeconds: 30
    envVars: *variables

  - type: worker
    name: threadfleet-projector
    runtime: docker
    plan: starter
    dockerCommand: threadfleet projector
    envVars: *variables
