# On a cluster, the group `train` makes one job of a split's whole loop.


use rule job as sample with:
    output:
        plan.file("sample/{key}.h5"),
    group:
        "train"


for i in plan.iterations:
    for step in ("forest", "encode", "readout", "plsa", "soft_labels", "evaluate"):

        rule:
            name:
                f"{step}_{i}"
            input:
                plan.inputs,
            output:
                plan.file(f"{step}_{i}/{{key}}.h5"),
            log:
                plan.file("logs/{key}.log"),
            params:
                command=plan.command,
            threads: plan.threads
            resources:
                mem_mb=plan.mem_mb,
                runtime=plan.minutes,
            group:
                "train"
            conda:
                "../../envs/patchforest.yaml"
            shell:
                "{params.command:q} {wildcards.key} {threads} {log:q}"


use rule job as model with:
    output:
        plan.file("model/{key}.h5"),
    group:
        "train"


use rule job as judge with:
    output:
        plan.file("judge/{key}.h5"),
    group:
        "train"


use rule job as predict with:
    output:
        plan.file("predict/{key}.h5"),
