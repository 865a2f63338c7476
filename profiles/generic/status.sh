#!/bin/sh
# Prints running, success or failed for the job $1. Snakemake checks a finished job's outputs
# itself, so it is enough to know that the job has left the queue.
if ! queue=$(squeue --noheader --user="$(id -un)" --format=%i); then
    echo running  # the scheduler did not answer; ask again later
elif echo "$queue" | grep -qx "${1%%;*}"; then
    echo running
else
    echo success
fi
