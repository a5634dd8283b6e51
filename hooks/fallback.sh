#!/bin/sh
# Written by `memshare install-hooks` into the data folder. A hook runs this when memshare's Python is missing.
# The transcript may be read later, so what the session's variables forbid must be recorded now.
umask 077
home=${MEMSHARE_HOME:-$(dirname "$0")}
session=$(tr ',{' '\n\n' | sed -n 's/^[[:space:]]*"session_\{0,1\}[iI]d"[[:space:]]*:[[:space:]]*"\([A-Za-z0-9_-]*\)".*/\1/p' | head -n 1)
[ -n "$session" ] || exit 0

case $(printf %s "${MEMSHARE_DISABLE-}" | tr '[:upper:]' '[:lower:]') in
    "" | 0 | false | no | off) ;;
    *) exec mkdir -p "$home/disabled/$session" ;;
esac

# Every setting is recorded but those of a language model, which can hold a key. A session that chose one gets none.
[ -z "${MEMSHARE_LLM-}${MEMSHARE_LLM_URL-}" ] || export MEMSHARE_LLM=none
MEMSHARE_EXCLUDE=$(printf %s "${MEMSHARE_EXCLUDE-}" | tr '\n' ',')
settings=$(env | grep '^MEMSHARE_' | grep -Ev '^MEMSHARE_(HOME=|DISABLE=|LLM_)' | sort | tr '\n' '\t')
line="${settings}PWD=${CLAUDE_PROJECT_DIR:-$PWD}"
mkdir -p "$home/variables"
grep -qsxF -e "$line" "$home/variables/$session" || printf '%s\n' "$line" >>"$home/variables/$session"
