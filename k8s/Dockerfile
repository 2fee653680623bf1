# A static, non-root image that holds nothing but gcfarm. From the repository's root:
#
#   docker buildx build -f k8s/Dockerfile --platform linux/amd64,linux/arm64 -t gcfarm .
#
# Go cross-compiles, so neither platform needs an emulator.
ARG GO_IMAGE=golang:1.26

FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /empty
WORKDIR /src
COPY . .
ARG TARGETARCH
# "off" builds in a fraction of the time, and makes the engine slower.
ARG PGO=auto
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH GOFLAGS="-trimpath -pgo=$PGO"
RUN ["/usr/local/go/bin/go", "build", "-o", "/gcfarm", "./cmd/gcfarm"]

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build /gcfarm /gcfarm
ENV GCFARM_DATA=/data HOME=/tmp
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/gcfarm"]
CMD ["help"]
