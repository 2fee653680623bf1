# A worker image with a JDK, the example shop and its load generator. Build the
# gcfarm image first, and then, from the repository's root:
#
#   docker build -f k8s/overlays/shop/Dockerfile -t gcfarm-shop .
ARG GCFARM_IMAGE=gcfarm:latest
ARG GO_IMAGE=golang:1.26
# Any Debian or Ubuntu image with JDK 17 or later on its PATH.
ARG JDK_IMAGE=eclipse-temurin:25-jdk

FROM ${GCFARM_IMAGE} AS gcfarm

FROM ${GO_IMAGE} AS vegeta
ENV CGO_ENABLED=0 GOBIN=/out
RUN go install github.com/tsenart/vegeta/v12@v12.13.0

FROM ${JDK_IMAGE}
RUN command -v jq || (apt-get update && apt-get install -y --no-install-recommends jq && rm -rf /var/lib/apt/lists/*)
COPY --from=vegeta /out/vegeta /usr/local/bin/vegeta
COPY --from=gcfarm /gcfarm /gcfarm
COPY examples/shop /srv/shop
RUN /srv/shop/build
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["/gcfarm"]
CMD ["worker", "--programs", "/srv/shop/programs.yaml"]
