#!/bin/sh
# Fans three tasks out to background workers, and gathers their reports. Needs jq.
set -eu
worker="$(dirname "$0")/worker.py"

# The run belongs to this script, wherever it is started from.
saidso run create fan-out --pin $$ >/dev/null
for name in one two three; do
  saidso start "$name" --background --task "shout $name" -- python3 "$worker" >/dev/null
done

left=3
while [ "$left" -gt 0 ]; do
  # Exit status 4 only means that nothing has happened yet.
  events=$(saidso wait --json) || [ $? -eq 4 ]
  printf '%s' "$events" | jq -r '.events[] | "\(.worker): \(.report.summary // .type)"'
  ended=$(printf '%s' "$events" | jq '[.events[] | select(.type == "worker_done" or .type == "worker_exited")] | length')
  left=$((left - ended))
done
