# Redis, an S3 store, two gateways, nginx and Prometheus, published on this machine's loopback only.
#
#   export FOLDGATE_AUTH_SECRET=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up --build
#   docker compose -f deploy/compose.yaml exec gateway-1 foldgate token --session '*'
name: foldgate

# The store makes its one user of these. Its port is not published.
x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: foldgate
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:-foldgate}

x-gateway: &gateway
  build: ..
  environment:
    <<: *store-keys
    AWS_ENDPOINT: http://store:8333
    AWS_ALLOW_HTTP: "true"
    AWS_REGION: us-east-1
    FOLDGATE_ARCHIVE_URL: s3://foldgate/archive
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
    store: { condition: service_healthy }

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

  store:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 server checks keys, so the others stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.iam=false
      - -s3.port.iceberg=0
    environment: *store-keys
    volumes: ["store:/data"]
    restart: unless-stopped
    # It makes the bucket if there is none, and passes once the store takes writes.
    healthcheck:
      test:
        - CMD-SHELL
        - |
          get() { wget -q -O /dev/null "http://127.0.0.1:$$1"; }
          get 8333/healthz || exit 1
          get 8888/buckets/foldgate/ || {
            echo 's3.bucket.create -name foldgate' | weed shell -master=127.0.0.1:9333
            exit 1
          }
          # The first may make the bucket's volumes, after which the master warms up.
          get '9333/dir/assign?collection=foldgate' && get '9333/dir/assign?collection=foldgate'
      interval: 5s
      start_period: 60s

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
  store:
