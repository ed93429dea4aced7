#!/bin/sh
# Prints what rocelint needs from a SONiC switch. It changes nothing.
# Usage: rocelint collect sonic | ssh admin@SWITCH sh > SWITCH.txt
# The config holds keys and community strings. Remove them before you share the file.

PATH=$PATH:/usr/local/bin
switch=$(uname -n)

run() {
    printf 'admin@%s:~$ %s\n' "$switch" "$*"
    # This script may itself be arriving on stdin.
    "$@" < /dev/null
}

echo "# rocelint-capture 1 $switch"
run show runningconfiguration all
run show lldp table
echo "# end of capture"
