# Every config key: its type, its help text and, for a run's own keys, its default.
# A method's settings have no default here, or it would override the presets in presets.yaml.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  dataset:
    section: Images
    description: A built-in dataset.
    enum: [demo, scene15, cpascal, msrc]
    default: demo
  images:
    section: Images
    description: >-
      Your own pictures, in place of `dataset`: a folder with a subfolder for each class, or a CSV
      or workbook with the columns `path` and `label`, and optionally `split` and `group`.
    type: string
  labels:
    section: Images
    description: One or more tables of further or corrected labels. Later files win.
    type: array
    items: {type: string}
    default: []
  group:
    section: Images
    description: >-
      What keeps pictures on one side of every split: a level of subfolders, counted from 1, or a
      regular expression whose match in the file name is the group. Near-copies always are.
    type: string
  predict:
    section: Images
    description: A folder of further pictures to classify.
    type: string
  name:
    section: Places
    description: >-
      The run's folder under `results/`. By default it is the dataset's or folder's name, and never
      one that holds the results of other images. `paper`, `published` and `sweep` are reserved.
    type: string
  data_dir:
    section: Places
    description: Where built-in datasets lie, or are downloaded to.
    type: string
    default: resources
  cache_dir:
    section: Places
    description: Descriptors and other intermediates. It is safe to delete.
    type: string
    default: results/.cache
  scene15_source:
    section: Places
    description: Another address for 15-Scene's archive, or the archive on disk.
    type: string
  cpascal_source:
    section: Places
    description: Another address for the VOC 2008 archive, or the archive on disk.
    type: string
  method:
    section: The run
    description: >-
      A preset of the settings below, or a baseline. Several are compared in one report, and the
      first is delivered.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [enhanced, fast, paper, erc, tree_quantizer, kspm, kc, scspm, scspm_flat, scspm_64,
             label_spreading, linear_probe, self_trained_probe]
    default: [enhanced]
  descriptor:
    section: The run
    description: What describes a patch. `dinov2` needs the extra of that name.
    enum: [sift, dinov2]
    default: sift
  train_per_class:
    section: The run
    description: >-
      Training images in each class; the rest are test images. By default, the dataset's protocol
      or, for `images`, the split that they come with or `folds`.
    type: integer
    minimum: 1
  labeled_per_class:
    section: The run
    description: How many of a class's training images keep their label. By default, all.
    type: integer
    minimum: 1
  seeds:
    section: The run
    description: Each is one random split and one set of random choices. The first is delivered.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 0}
    default: [0]
  folds:
    section: The run
    description: >-
      For `images` with no split: how many fifths of the labelled images are held out in turn for a
      score. `0` gives no score. By default 5 under 300 labels, else 1.
    type: integer
    minimum: 0
    maximum: 5
  controls:
    section: The run
    description: >-
      Further runs that show what the feedback earns. `labeled_alone` leaves out the unlabelled
      images, if there are any. `reseeded` regrows the forest on the images' own labels.
    type: array
    uniqueItems: true
    items: {enum: [labeled_alone, reseeded]}
    default: [labeled_alone]

  channels:
    section: Descriptors
    description: Which channels or bands to use, counted from 1. By default, all.
    type: array
    uniqueItems: true
    items: {type: integer, minimum: 1}
  levels:
    section: Descriptors
    description: >-
      The stored values that are black and white, for pictures above 8 bits: one pair, or one for
      each band. By default they are found from the pictures.
    type: array
    items: {type: number}
  max_edge:
    section: Descriptors
    description: A longer edge is shrunk to this many px.
    type: integer
    minimum: 16
    maximum: 4096
  min_edge:
    section: Descriptors
    description: A picture with less area than a square of this many px is enlarged to that area.
    type: integer
    minimum: 0
    maximum: 4096
  bin_sizes:
    section: Descriptors
    description: The px of a SIFT bin, for each scale. A patch is four bins wide.
    type: array
    minItems: 1
    items: {type: integer, minimum: 1, maximum: 128}
  steps:
    section: Descriptors
    description: The px between patches, for each scale, or one number for all.
    type: array
    minItems: 1
    items: {type: integer, minimum: 1, maximum: 256}
  root_sift:
    section: Descriptors
    description: RootSIFT in place of SIFT.
    type: boolean
  colour:
    section: Descriptors
    description: Add each patch's brightness, contrast and colour to SIFT.
    type: boolean
  weights:
    section: Descriptors
    description: For `dinov2`, the model's hub id or local folder.
    type: string
  n_patches:
    section: Forest
    description: Training patches that each forest is grown on.
    type: integer
    minimum: 100
    maximum: 5000000
  n_trees:
    section: Forest
    description: Trees.
    type: integer
    minimum: 1
    maximum: 100
  n_leaves:
    section: Forest
    description: Leaves in each tree.
    type: integer
    minimum: 2
    maximum: 256
  split_rows:
    section: Forest
    description: The most patches that one split is chosen on.
    type: integer
    minimum: 10
  iterations:
    section: Feedback
    description: Feedback iterations after iteration 0.
    type: integer
    minimum: 0
    maximum: 30
  tolerance:
    section: Feedback
    description: >-
      The loop has converged when the patches' soft labels move less than this, in mean total
      variation. The first such iteration is delivered, else the last.
    type: number
    minimum: 0
  patch_feedback:
    section: Feedback
    description: Regrow the forest on soft labels. If false, on the images' own labels.
    type: boolean
  n_topics:
    section: Feedback
    description: >-
      Topics that every image may use. With a read-out they are the background, and each class has
      one more of its own.
    type: integer
    minimum: 1
    maximum: 1000
  plsa_steps:
    section: Feedback
    description: The most EM steps in one fit.
    type: integer
    minimum: 1
  readout:
    section: Read-out
    description: Classify by ridge regression on pooled residuals. If false, by the paper's topics.
    type: boolean
  pooled_trees:
    section: Read-out
    description: How many of the trees are pooled in.
    type: integer
    minimum: 1
  pooled_leaves:
    section: Read-out
    description: The leaves that those trees are pruned to.
    type: integer
    minimum: 2
  n_components:
    section: Read-out
    description: Principal components kept of each descriptor.
    type: integer
    minimum: 1
    maximum: 256
  symmetry:
    section: Read-out
    description: >-
      Also pool the `mirror` image, or all mirrored and quarter `turns`, or `none`. `auto` mirrors
      unless leave-one-out scores clearly favour another.
    enum: [auto, none, mirror, turns]
  residual_weight: &weight
    section: Read-out
    description: This block's weight in the kernel.
    type: number
    minimum: 0
  grid_weight: *weight
  variance_weight: *weight
  count_weight: *weight
  colour_weight: *weight
  whole_weight: *weight
  object_emphasis:
    section: Read-out
    description: After feedback, a leaf counts by its share of object patches, to this power.
    type: number
    minimum: 0
    maximum: 4
  tune_weights:
    section: Read-out
    description: Move the blocks' weights where leave-one-out scores clearly gain.
    type: boolean
  penalty:
    section: Read-out
    description: Ridge regression's penalty.
    type: number
    minimum: 0.001
  block_size:
    section: Read-out
    description: The most images solved for exactly. More are solved by a sketch, block by block.
    type: integer
    minimum: 10
    maximum: 10000
  n_codewords:
    section: Baselines
    description: The size of a baseline's k-means codebook or sparse dictionary.
    type: integer
    minimum: 2
    maximum: 4096
  pyramid_levels:
    section: Baselines
    description: Levels of a baseline's spatial pyramid; 1 is the whole image only.
    type: integer
    minimum: 1
    maximum: 4
