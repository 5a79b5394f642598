# shellcheck shell=bash
# No crate of the last release has lost anything public. The release is the last commit that changed .ci/released.
[ "$(git rev-parse --is-shallow-repository)" = false ] || echo "warning: this shallow clone may lack the release" >&2
release=$(git log -1 --format=%H -- .ci/released)
mapfile -t packages < <(sed '/^#/d; s/^/--package=/; s/ .*//' .ci/released)
# The oldest Rust writes a rustdoc format that the pinned checker will always read. As "minor" whatever the versions
# say, since the promise allows no break at any version.
PATH=$MSRV_BIN:$PATH cargo semver-checks --baseline-rev "${release:?the history has no release}" \
    --release-type minor --all-features "${packages[@]}"
