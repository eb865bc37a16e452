#!/usr/bin/env bash
# Makes a commit (by default HEAD) the one that ci/gate.sh measures against, and
# forgets the slowdowns accepted since the last. Choose one that is on the main
# branch: a squash or a rebase would take any other out of the history.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/lib.sh
. ci/lib.sh

commit=$(git rev-parse --verify --quiet --end-of-options "${1:-HEAD}^{commit}") || fail "${1:-HEAD} is not a commit"
comments=$(sed -n '/^#/p' ci/accepted)
echo "$commit" >ci/baseline
echo "$comments" >ci/accepted
echo "The baseline is now $(git log -1 --format='%h %s' "$commit")"
echo "Commit ci/baseline and ci/accepted, and say why in the message."
