# Adds a repository's system packages to an image, and changes nothing else.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
USER root

# Each must exist.
ARG PACKAGES
# Each is left out if this distribution cannot install it.
ARG OPTIONAL
# These stand in for a toolchain, so they come from the mirror's backports where it has any.
ARG NEWEST
RUN set -eu; \
    add() { DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"; }; \
    apt-get update; \
    if [ -n "${NEWEST:-}" ]; then \
      release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}"); \
      mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" | head -n 1); \
      list=/etc/apt/sources.list.d/fixwright-backports.list; \
      echo "deb $mirror $release-backports main" >$list; \
      { apt-get update && add -t "$release-backports" $NEWEST; } || :; \
      rm $list; \
    fi; \
    wanted="${NEWEST:-} ${PACKAGES:-}"; \
    for name in ${OPTIONAL:-}; do \
      if add --simulate --no-remove $wanted "$name" >/dev/null 2>&1; then \
        wanted="$wanted $name"; \
      else \
        echo "Leaving out $name, which cannot be installed here"; \
      fi; \
    done; \
    add $wanted; \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
