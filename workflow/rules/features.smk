use rule job as sift with:
    output:
        plan.file("sift/{key}.h5"),


use rule job as weights with:
    localrule: True
    output:
        directory(plan.file("weights/{key}")),
    conda:
        "../../envs/dinov2.yaml"


use rule job as dinov2 with:
    output:
        plan.file("dinov2/{key}.h5"),
    conda:
        "../../envs/dinov2.yaml"
