# Carries a sandbox's proxy connections to the worker. Fixwright builds it on first use.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
USER root

RUN command -v node >/dev/null || { \
      apt-get update \
      && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nodejs \
      && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    }

COPY relay.js /relay.mjs
USER 65534:65534
ENTRYPOINT ["node", "/relay.mjs"]
