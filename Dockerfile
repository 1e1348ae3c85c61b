# Both stages are Debian 12, so the binary finds the C library that it was linked with.
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN CARGO_PROFILE_RELEASE_STRIP=true cargo build --release --locked --bin nuncio

FROM debian:bookworm-slim
# python3 runs an app's functions and callbacks. tini reaps the processes that its programs leave behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --user-group --uid 65532 nonroot
COPY --from=build /src/target/release/nuncio /usr/local/bin/nuncio
# A number, because Kubernetes cannot tell from a name that the user is not root.
USER 65532:65532
WORKDIR /home/nonroot
ENV NUNCIO_HOST=0.0.0.0
EXPOSE 8080
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/nuncio"]
CMD ["serve", "/app"]
