# What the DINOv2 jobs need under `--sdm conda`. A test holds these versions to pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - beautifulsoup4>=4.12
  - h5py>=3.12
  - imagecodecs>=2024.9.22
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.1
  - py-opencv>=4.10
  - openpyxl>=3.1
  - pandas>=2.2
  - pillow>=11
  - pillow-heif>=1.0
  - platformdirs>=4
  - pooch>=1.8
  - pydicom>=3
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tifffile>=2024.8.30
  - tqdm>=4.66
  - xlrd>=2
  - pytorch>=2.5
  - transformers>=4.56
