#!/bin/sh
# Writes down when and where it runs, and runs until it is told how to exit.
run=/home/user/$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}
now() { date -u +%FT%T.%NZ; }
trap 'now >"$run.end"' EXIT
trap 'exit 143' TERM
echo "$(now)" $(scontrol show hostnames "$SLURM_JOB_NODELIST") >"$run.start"
until [ -s "$run.exit" ]; do
  sleep 0.2
done
exit "$(cat "$run.exit")"
