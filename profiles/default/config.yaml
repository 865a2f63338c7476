# Snakemake applies this profile to every run, over any --profile.
# An output's name is a digest of all that it depends on, so no other trigger is needed.
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
quiet: [reason, host]  # a job's reason is always that its keyed output is missing
