FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package foldgate \
    && install --strip target/release/foldgate /usr/local/bin/foldgate

FROM debian:bookworm-slim
# For rediss://, a JWKS URL and an OTLP endpoint.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/bin/foldgate /usr/local/bin/
USER 65532:65532
# On this address the gateway starts only with auth configured, or with --no-auth.
ENV FOLDGATE_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["foldgate", "health"]
ENTRYPOINT ["foldgate"]
CMD ["serve"]
