# Every job is named by a key: a digest of its code, its settings and its inputs. The planner
# (patchforest/plan/runs.py) says which those are, and freezes each job in jobs/<key>.json. A rule
# inherits from `job`, and adds only where its output lies.


wildcard_constraints:
    key="[0-9a-f]+",


rule job:
    input:
        plan.inputs,
    output:
        plan.file("job/{key}"),
    log:
        plan.file("logs/{key}.log"),
    params:
        command=plan.command,
    threads: plan.threads
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.minutes,
    conda:
        "../../envs/patchforest.yaml"
    shell:
        "{params.command:q} {wildcards.key} {threads} {log:q}"


rule clean:
    localrule: True
    input:
        plan.lock,
    log:
        plan.file("logs/clean.log"),
    run:
        plan.clean()
