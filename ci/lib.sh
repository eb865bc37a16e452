# shellcheck shell=bash
# What the scripts in this folder share. They run under macOS's bash 3.2 too.

# fail MESSAGE exits as bench does when it cannot measure.
fail() {
	printf '%s: %s\n' "${0##*/}" "$1" >&2
	exit 2
}

# ensure_commit REF prints REF's hash, and fetches it from origin if this clone lacks it.
ensure_commit() {
	git rev-parse --verify --quiet --end-of-options "$1^{commit}" && return
	local depth=
	# In a full clone, --depth would cut the history short.
	if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=--depth=1; fi
	GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags ${depth:+"$depth"} --end-of-options origin "$1" &&
		git rev-parse --verify --quiet 'FETCH_HEAD^{commit}'
}

# add_accepted adds to the array args an --accept for each line of its input
# like "bench-accept: REGEXP=15%", which may be a list item or in backticks.
add_accepted() {
	local line tick='`'
	local pattern="^[[:space:]]*([-*][[:space:]]+)?$tick?[Bb]ench-[Aa]ccept:[[:space:]]*$tick?(.*[^[:space:]$tick])"
	while IFS= read -r line || [ -n "$line" ]; do
		if [[ $line =~ $pattern ]]; then args+=("--accept=${BASH_REMATCH[2]}"); fi
	done
}
