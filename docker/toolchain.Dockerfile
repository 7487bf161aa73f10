# Copies a toolchain from its official image into another image, for a repository with several projects.
ARG BASE=debian:bookworm-slim
ARG TOOLCHAIN=debian:bookworm-slim
FROM ${TOOLCHAIN} AS toolchain
FROM ${BASE}
USER root
COPY --from=toolchain /usr/local /usr/local

# The folders that the toolchain's image adds to its path, each with a closing colon.
ARG FOLDERS
# Where the toolchain's image keeps Rust, if it has it.
ARG RUSTUP
ENV PATH=${FOLDERS}${PATH} \
    RUSTUP_HOME=${RUSTUP:-${RUSTUP_HOME}}
