#!/bin/sh
# Makes a task of each word, and gathers the reports. Its exit status is 0 only if all succeeded.
set -eu

# The run belongs to this script, wherever it is started from.
saidso run create fan-out --pin $$ >/dev/null
for name in one two three; do
  saidso task add "$name" "shout $name" --background -- python3 "$(dirname "$0")/worker.py" >/dev/null
done
saidso results --wait
