wildcard_constraints:
    key="[0-9a-f]+",


rule job:
    output: str(plan.cache / "job/{key}")
    log: LOG
    threads: threads_of
    resources: **RESOURCES
    conda: ENV
    shell: RUN


# Snakemake measures a job's own process, so these long jobs are not forked from a warm one.
rule measured_job:
    output: str(plan.cache / "measured_job/{key}")
    log: LOG
    benchmark: str(plan.cache / "benchmarks/{key}.tsv")
    threads: threads_of
    resources: **RESOURCES
    conda: ENV
    shell: COLD


rule clean:
    message: "Freeing intermediates"
    localrule: True
    log: str(plan.cache / "logs/clean.log")
    run:
        plan.clean()
