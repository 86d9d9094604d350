# PyPI's PyTorch brings gigabytes of GPU libraries, so the CPU build comes from conda-forge.
name: vinea-peer
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.*=cpu_mkl*
  - torchvision=0.25.*=cpu*
  - pip
