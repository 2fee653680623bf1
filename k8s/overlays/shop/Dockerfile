# A worker image with a JDK and the example shop. Build the
# gcfarm image first, and then, from the repository's root:
#
#   docker build -f k8s/overlays/shop/Dockerfile -t gcfarm-shop .
ARG GCFARM_IMAGE=gcfarm:latest
# Any image with a shell, and JDK 17 or later on its PATH.
ARG JDK_IMAGE=eclipse-temurin:25-jdk

FROM ${GCFARM_IMAGE} AS gcfarm

FROM ${JDK_IMAGE}
COPY --from=gcfarm /gcfarm /gcfarm
COPY examples/shop /srv/shop
RUN /srv/shop/build
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["/gcfarm"]
CMD ["worker", "--programs", "/srv/shop/programs.yaml"]
