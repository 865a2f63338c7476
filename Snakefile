import sys

from snakemake.utils import min_version

min_version("9.27")

# A checkout runs its own package, whatever else is installed.
sys.path.insert(0, str(workflow.current_basedir.join("workflow").get_path_or_uri(secret_free=True)))

from patchforest.plan.bridge import Bridge


configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=True)


plan = Bridge(workflow, config)


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/feedback.smk"
include: "workflow/rules/baselines.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        plan.target("all", checkpoints),


rule paper:
    input:
        plan.target("paper", checkpoints),


rule sweep:
    input:
        plan.target("sweep", checkpoints),
