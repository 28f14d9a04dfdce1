# Fans three tasks out to background workers, two at a time: saidso plan fan-out.yaml --wait
jobs: 2
defaults: { command: [python3, worker.py], background: true }
tasks:
  one: shout one
  two: shout two
  three: shout three
