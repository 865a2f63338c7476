# A method's settings. A descriptor's settings are laid over them, and the user's keys over both.
methods:
  enhanced: &enhanced
    channels: []
    levels: []
    max_edge: 300
    min_edge: 160
    bin_sizes: [2, 4, 8, 16, 32]
    steps: [4, 4, 8, 8, 8]
    root_sift: true
    colour: true
    weights: facebook/dinov2-small
    n_patches: 200000
    n_trees: 10
    n_leaves: 100
    split_rows: 2000
    iterations: 1
    tolerance: 0.02
    patch_feedback: true
    n_topics: 20
    plsa_steps: 3
    readout: true
    pooled_trees: 8
    pooled_leaves: 40
    n_components: 64
    symmetry: auto
    residual_weight: 1
    grid_weight: 1
    variance_weight: 1
    count_weight: 2
    colour_weight: 0.1
    whole_weight: 2
    object_emphasis: 0.5
    tune_weights: true
    penalty: 0.1
    block_size: 3000
    n_codewords: 200
    pyramid_levels: 3
  fast:
    <<: *enhanced
    bin_sizes: [3, 6, 12]
    steps: [6, 6, 12]
    n_patches: 100000
    n_trees: 4
    n_leaves: 40
    pooled_trees: 4
    n_components: 32
    iterations: 0
  paper: &paper
    <<: *enhanced
    min_edge: 0
    bin_sizes: [2]
    steps: [4]
    root_sift: false
    colour: false
    split_rows: 4000
    iterations: 3
    plsa_steps: 4
    readout: false
  kspm: &sixteen_px
    <<: *paper
    bin_sizes: [4]
    steps: [8]
    n_codewords: 400
  kc:
    <<: *sixteen_px
    n_codewords: 200
  scspm: &scspm
    <<: *sixteen_px
    n_codewords: 1024
  scspm_flat:
    <<: *scspm
    pyramid_levels: 1
  scspm_64:
    <<: *scspm
    n_codewords: 64
  erc:
    <<: *sixteen_px
  tree_quantizer:
    <<: *sixteen_px
  label_spreading: *enhanced
  linear_probe: *enhanced
  self_trained_probe: *enhanced

descriptors:
  sift: {}
  dinov2:
    max_edge: 224
    min_edge: 224
    colour: false
    symmetry: none
    n_patches: 100000
    n_leaves: 40
    pooled_leaves: 20
    n_topics: 8
    iterations: 2
