# Adds a repository's system packages to an image, and changes nothing else.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
USER root

ARG PACKAGES
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
