#!/usr/bin/env bash
# Checks this machine's GPU against the CPU and against theory, times it beside the peers, and writes report.txt.
set -uo pipefail
cd "$(dirname "$0")" || exit 1

resumes_to_the_same_bits() {  # MODEL OPTIONS...
  local run=(bin/thermolearn run "$@" --backend cuda --quiet) status
  rm -f whole.h5 resumed.h5
  "${run[@]}" -o whole.h5 >/dev/null
  timeout 1.5 "${run[@]}" -o resumed.h5 >/dev/null
  "${run[@]}" -o resumed.h5 --resume --checkpoint-seconds 0.3 >/dev/null
  cmp <(bin/thermolearn show --csv whole.h5) <(bin/thermolearn show --csv resumed.h5) && echo "ok     $1 resumes to the same bits"
  status=$?
  rm -f whole.h5 resumed.h5
  return $status
}

checks() {
  local status=0
  date -u
  bin/thermolearn --version
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
  bin/thermolearn check --backend cuda || return 1
  if command -v compute-sanitizer >/dev/null; then
    for tool in memcheck racecheck initcheck synccheck; do
      compute-sanitizer --tool $tool --error-exitcode 1 --target-processes all bin/thermolearn run single-weight \
        --backend cuda --quiet --set trajectories=700 --set keep=3 --set dt=0.01 --set records=4 \
        --sweep learning_rate=1:2:15 --sweep rule=hebbian,adatron --sweep precision=single,double | tail -n 1 || status=1
      compute-sanitizer --tool $tool --error-exitcode 1 --target-processes all bin/thermolearn run teacher-student \
        --backend cuda --quiet --set trajectories=3 --set rule=adatron --set mode=batch --set examples=6 --set dt=1e-5 \
        --set duration=3e-5 --set records=2 --set integrator=heun --sweep size=100,2000,40000 | tail -n 1 || status=1
      compute-sanitizer --tool $tool --error-exitcode 1 --target-processes all bin/thermolearn run teacher-student \
        --backend cuda --quiet --set trajectories=3 --set rule=adatron --set dwell=0.001 --set duration=1e-6 \
        --set records=2 --sweep size=100,2000,40000 --sweep inputs=binary,gaussian | tail -n 1 || status=1
      for run in "causal-network --sweep levels=2,9" jump-process "linear-tracker --set duration=0.01" \
        "committee --set duration=0.01 --sweep size=10,400 --sweep batch_size=0,2" \
        "spiked --set duration=0.01 --sweep size=10,500 --sweep batch_size=0,2" \
        "rbm --set duration=0.02 --sweep hidden=2,10 --sweep batch_size=0,2" \
        "gibbs --set duration=0.01 --set dt=0.005 --sweep size=8,48 --sweep student=linear,erf" \
        "ising-perceptron --set sweeps=1 --set size=8 --sweep method=metropolis,enumeration" \
        "learning-coefficient --set steps=20 --set potential=quadratic --sweep size=2,60" \
        "langevin --set duration=0.01 --set dt=0.005 --sweep potential=x^2,x^4+x*t" \
        "random-labels --set duration=0.01 --set dt=0.005 --sweep size=10,2000 --sweep mode=batch,online" \
        "teacher-student --set duration=0.01 --set dt=0.005 --set data=[[1,2,1],[-1,0.5,-1]]"; do
        read -ra words <<<"$run"
        compute-sanitizer --tool $tool --error-exitcode 1 --target-processes all bin/thermolearn run "${words[@]}" \
          --backend cuda --quiet --set trajectories=3 --set records=2 | tail -n 1 || status=1
      done
    done
  else
    echo "compute-sanitizer is not installed, so it did not run."
  fi
  resumes_to_the_same_bits single-weight --set trajectories=3e6 --set duration=3000 --set dt=0.002 || status=1
  resumes_to_the_same_bits teacher-student --set trajectories=2 --set size=1e6 --set duration=0.6 || status=1
  ./gpu.sh bin || status=1
  return $status
}

checks 2>&1 | tee report.txt
