#!/bin/sh
# Prints a Cumulus Linux 5 switch's configuration and neighbours as a transcript for rocelint. It changes no setting.
#
#   rocelint collect cumulus | ssh SWITCH sh > SWITCH.txt

set -fu
host=$(uname -n)

# A command that fails gets a comment and no prompt.
record() {
    if output=$(nv "$@" </dev/null 2>/dev/null); then
        printf 'cumulus@%s:~$ nv %s\n%s\n' "$host" "$*" "$output"
    else
        printf '# no answer: nv %s\n' "$*"
        return 1
    fi
}

printf '# rocelint-capture 1 %s\n' "$host"
record config show -o commands || record config show
record show qos roce
record show interface lldp-detail || record show interface
printf '# end of capture\n'
