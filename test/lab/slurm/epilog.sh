#!/bin/sh
# Keeps a job COMPLETING for long enough to be seen. Every other node takes longer, so that the job's list of nodes shrinks.
case $SLURMD_NODENAME in
  *[02468]) /bin/sleep 1.5 ;;
  *) /bin/sleep 3 ;;
esac
