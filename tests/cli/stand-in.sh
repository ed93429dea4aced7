#!/bin/sh
# Plays the tool that it is linked as, from a file in $ANSWERS that is named for the command line.
tool=${0##*/}
# As a filter, grep is the real one.
[ "$tool $1" = 'grep -E' ] && exec "$GREP" "$@"
exec "$CAT" "$ANSWERS/$tool${*:+ $*}.out"
