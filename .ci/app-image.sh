# shellcheck shell=bash
# Builds the App's image and runs the Compose file. With no registry, Node 24 and Compose come from conda-forge.

# Stands in for node:24-bookworm-slim, and reaches the npm registry the way this machine does.
build_node_image() {
  local tools=$1
  install -m 644 "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$tools/node/authorities.pem"
  cat >"$tools/node/Dockerfile" <<END
FROM debian:bookworm-slim
COPY . /opt/node
ENV PATH=/opt/node/bin:\$PATH NODE_EXTRA_CA_CERTS=/opt/node/authorities.pem npm_config_registry=$(npm config get registry)
END
  printf '%s\n' include share conda-meta >"$tools/node/.dockerignore"
  DOCKER_BUILDKIT=0 docker build --quiet --tag fixwright-ci-node "$tools/node"
}

# Takes a new folder for the tools.
build_app_image() {
  local tools=$1
  micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge nodejs=24
  micromamba create --yes --quiet --prefix "$tools/compose" --channel conda-forge docker-compose
  build_node_image "$tools"
  DOCKER_BUILDKIT=0 docker build --network host --build-arg BASE=fixwright-ci-node --file docker/app.Dockerfile --tag fixwright-ci .
}

# Needs dist/ and the sandbox image.
run_compose_file() {
  PATH=$1/compose/bin:$PATH node .ci/run-compose.js fixwright-ci
}
