#!/bin/sh
# A compiler launcher: compile_once.sh FOLDER COMPILER ... -o OBJECT -c SOURCE
# It keeps the library's objects in the folder, and takes them from there the next time.
set -eu
folder=$1
shift
word=''
for next; do
    [ "$word" != -o ] || object=$next
    word=$next
done
# shellcheck disable=SC3013 # every shell on Linux has -ef
[ "$1" -ef /usr/bin/cc ] || exec "$@"
case /$object in
/CMakeFiles/lockstep_*.dir/* | /lockstep/CMakeFiles/lockstep_*.dir/*) ;;
*) exec "$@" ;;
esac
kept=$folder/${object#*.dir/}
[ ! -e "$kept" ] || exec cp "$kept" "$object"
"$@"
install -D "$object" "$kept.$$"
mv "$kept.$$" "$kept"
