#!/usr/bin/env bash
# usage: gpu.sh FOLDER_OF_PROGRAMS
# GPU speed beside the cuRAND peer. It uses only the shell, since it also runs from the gpu-check folder.
set -euo pipefail
programs=$1
trajectories=$((1 << 25))

rate() { "$@" | grep -o '"weight_steps_per_second": [0-9.e+]*' | cut -d' ' -f2; }
ours() { rate "$programs/timed_run" single-weight cuda auto 0 dt=0.002 "$@"; }
networks() { rate "$programs/timed_run" teacher-student cuda auto 0 rule=perceptron records=2 "$@"; }
peer() { rate "$programs/$1" single-weight --trajectories $trajectories; }

plain=$(peer curand_peer)
fast_math=$(peer curand_peer_fast_math)
one=$(ours trajectories=$trajectories records=2)
recorded=$(ours trajectories=$trajectories records=41)
double=$(ours trajectories=$((trajectories / 8)) records=2 precision=double)
sweep=$(ours trajectories=$((trajectories / 4)) records=2 learning_rate=0.5:8:16)
network_peer=$(rate "$programs/curand_peer" teacher-student --trajectories 4224)
small=$(networks size=100 trajectories=1e6 duration=10)
medium=$(networks size=1e4 trajectories=4224 duration=0.4)
large=$(networks size=1e6 trajectories=4 duration=0.01)

echo "Seconds of each model's default run in its kernels: on the GPU, and on all CPU threads."
simulating() { "$programs/timed_run" "$1" "$2" auto 0 | grep -o '"simulating": [0-9.e+-]*' | cut -d' ' -f2; }
for model in $("$programs/thermolearn" models | cut -d' ' -f1); do
  printf '%-46s %9.3g %9.3g\n' "$model" "$(simulating "$model" cuda)" "$(simulating "$model" cpu)"
done

awk -v network_peer="$network_peer" -v small="$small" -v medium="$medium" -v large="$large" \
  -v plain="$plain" -v fast="$fast_math" -v one="$one" -v recorded="$recorded" -v double="$double" -v sweep="$sweep" '
  function row(name, value, target) {
    printf "%-46s %9.3g", name, value
    if (target) printf "   target %-8g %s", target, (value >= target ? "met" : "MISSED")
    print ""
    if (value < target) missed = 1
  }
  BEGIN {
    print "Weight-steps per second and their ratios. The targets are for an H100."
    row("cuRAND peer", plain, 0)
    row("cuRAND peer, --use_fast_math", fast, 0)
    row("one point, 2 records", one, 1.2e12)
    row("one point, 41 records", recorded, 0)
    row("one point, double precision", double, 0)
    row("sweep of 16 points", sweep, 0)
    row("one point / peer", one / plain, 2)
    row("one point / peer with --use_fast_math", one / fast, 1.5)
    row("sweep / peer with --use_fast_math", sweep / fast, 3)
    row("online Perceptron, cuRAND peer, size 1e4", network_peer, 0)
    row("online Perceptron, size 100", small, 0)
    row("online Perceptron, size 1e4", medium, 6e11)
    row("online Perceptron, size 1e6", large, 0)
    row("online Perceptron, size 1e4 / peer", medium / network_peer, 2)
    exit missed
  }'
