#!/bin/sh
# seal-archive.sh OUTPUT CORE CARRIER ARCHIVE...
# Makes a static library of one object, in which only the public symbols are global, so that no
# name of ours can clash with one of its user's.
set -eu

output=$1 core=$2 carrier=$3
shift 3
object=${output%.a}.o

"${LD:-ld}" -r -o "$object" --whole-archive "$core" "$carrier" --no-whole-archive \
	--start-group "$@" --end-group
# What link-time optimisation reads would still have every name, and suits only one compiler.
"${OBJCOPY:-objcopy}" --wildcard --keep-global-symbol='millrace_*' \
	--remove-section='.gnu.lto_*' --remove-section='.gnu.debuglto_*' "$object"
rm -f "$output"
"${AR:-ar}" rcsD "$output" "$object"
rm "$object"
