# Any key can also be given on the command line: --config images=~/leaves seeds=[0,1,2]
# docs/config.md lists them all.

dataset: demo       # demo, scene15, cpascal or msrc
# images: ~/leaves  # your own pictures instead: a subfolder for each class, or a CSV
# labels: more.csv  # further or corrected labels
# predict: ~/new    # further pictures to classify

method: enhanced    # or fast, paper, a baseline, or a list of them to compare
# descriptor: sift  # or dinov2; by default both for your own pictures, and sift for the rest
seeds: [0]          # one random split each
