use rule job as heatmaps with:
    output:
        directory(plan.file("heatmaps/{key}")),
    group:
        "train"


use rule job as report with:
    output:
        report(directory(plan.file("report/{key}")), htmlindex="report.html", category="Results"),


use rule job as paper_report with:
    output:
        report(directory(plan.file("paper/{key}")), htmlindex="report.html", category="Results"),


use rule job as sweep_report with:
    output:
        report(directory(plan.file("sweep/{key}")), htmlindex="report.html", category="Results"),


# The files under results/ are no rule's output, so that a failed job never deletes one.
use rule job as publish with:
    localrule: True
    output:
        plan.file("publish/{key}.done"),
