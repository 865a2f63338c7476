# A checkpoint, because a dataset's pictures can be listed only once it is there. It runs on the
# submit host: compute nodes often have no network.
checkpoint download:
    localrule: True
    output:
        plan.file("download/{key}.done"),
    log:
        plan.file("logs/{key}.log"),
    params:
        command=plan.command,
    threads: 1
    resources:
        mem_mb=plan.mem_mb,
    conda:
        "../../envs/patchforest.yaml"
    shell:
        "{params.command:q} {wildcards.key} {threads} {log:q}"


use rule job as survey with:
    output:
        plan.file("survey/{key}.h5"),


use rule job as split with:
    output:
        plan.file("split/{key}.h5"),
    group:
        "train"
