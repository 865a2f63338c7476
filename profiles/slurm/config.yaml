# snakemake --profile profiles/slurm paper
# Each rule asks for its own threads, memory and time, and for more on each retry.
executor: slurm
jobs: 100
cores: 16       # the most threads in one job; keep it within one node
local-cores: 2  # for downloads and publishing, on the login node
retries: 2
latency-wait: 60
slurm-status-command: squeue  # works with and without accounting
slurm-init-seconds-before-status-checks: 10
# default-resources:
#   slurm_account: my-account
#   slurm_partition: short
