# What scripts/build-wheel needs in addition to the top environment.yml.
name: vinea-wheel
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The oldest Python that the wheel supports
  - python=3.11
  # Tools
  - auditwheel=6
  - make=4
  - nasm
  - patchelf>=0.18
  - pip
  - wheel
  - zlib=1.3
  # These replace MKL, LLVM's OpenMP runtime, and the libarchive that links GPL LZO.
  - libarchive=3.8.*=lgpl*
  - libcblas=3.11.*=*netlib
  - liblapack=3.11.*=*netlib
  - libgomp=16
