#!/usr/bin/env bash
# A worker for as long as its job lasts. The flags after the invitation go to `tunefarm worker`:
#   sbatch --array=1-8 --gpus=1 worker.sbatch cluster.invitation --device opencl
# TUNEFARM names the binary, where it is not on PATH.
#SBATCH --job-name=tunefarm
#SBATCH --output=tunefarm-%j.log
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue
set -euo pipefail

if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: sbatch [OPTION...] worker.sbatch INVITATION [WORKER-FLAG...]" >&2
  exit 2
fi

# Compiler caches stay off the shared file system.
scratch=$(mktemp -d -t tunefarm-job.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

flags=(--invitation "$@")
given=" ${*:2}"
default() { [[ $given == *" $1"[\ =]* ]] || flags+=("$1" "$2"); }
default --data-dir "$scratch"
default --name "${SLURMD_NODENAME:-$HOSTNAME}-${SLURM_JOB_ID:-$$}"
default --drain-timeout 25s # SIGKILL follows scancel after KillWait, by default 30 s

"${TUNEFARM:-tunefarm}" worker "${flags[@]}" &
worker=$!
# The warning before the time limit reaches only this shell. A signal ends a `wait`, but not the worker.
trap 'signalled=yes; kill -TERM "$worker" 2>/dev/null || true' TERM
while true; do
  signalled=
  status=0
  wait "$worker" || status=$?
  [[ $signalled ]] || exit "$status"
done
