#!/usr/bin/env bash
# Compares the working tree with the commit in ci/baseline, on the ci suite, and
# exits as bench gate does. Arguments go to bench gate.
#
#   BASE=ref           compare it with another commit
#   INCONCLUSIVE=warn  exit 0, with a warning, in place of 3
#   BENCH=path         use this binary in place of building one
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/lib.sh
. ci/lib.sh

if [ -n "${BASE:-}" ]; then
	args=(--base "$BASE")
else
	args=(--base "$(tr -d '[:space:]' <ci/baseline)" --merge-base=false --accept-from ci/accepted)
fi

if [ -z "${BENCH:-}" ]; then
	BENCH=bin/bench
	go build -o "$BENCH" ./cmd/bench || fail "bench does not build"
fi
status=0
"$BENCH" gate "${args[@]}" --out gate-out "$@" || status=$?
if [ "$status" = 3 ] && [ "${INCONCLUSIVE:-}" = warn ]; then
	echo "warning: the gate was inconclusive, so a slowdown is not ruled out" >&2
	status=0
fi
exit "$status"
