# Redis, two gateways, nginx and Prometheus, published on this machine's loopback only.
#
#   export FOLDGATE_AUTH_SECRET=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up --build
#   docker compose -f deploy/compose.yaml exec gateway-1 foldgate token --session '*'
name: foldgate

x-gateway: &gateway
  build: ..
  environment:
    FOLDGATE_REDIS_URL: redis://redis:6379
    # If it is unset, the gateways refuse to start and say why.
    FOLDGATE_AUTH_SECRET: ${FOLDGATE_AUTH_SECRET:-}
    FOLDGATE_CORS_ORIGINS: ${FOLDGATE_CORS_ORIGINS:-}
    FOLDGATE_INDEX: "true"
    FOLDGATE_METRICS_LISTEN: 0.0.0.0:9090
    FOLDGATE_LOG_FORMAT: json
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  depends_on:
    redis: { condition: service_healthy }

services:
  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  gateway-1: *gateway
  gateway-2: *gateway

  nginx:
    image: nginx:stable-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    restart: unless-stopped
    # nginx looks the gateways up once, so it restarts when Compose replaces one.
    depends_on:
      gateway-1: { condition: service_healthy, restart: true }
      gateway-2: { condition: service_healthy, restart: true }

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]
    restart: unless-stopped

volumes:
  redis:
