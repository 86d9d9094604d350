# environment.yml, with LibTorch and ONNX Runtime for an NVIDIA GPU.
name: vinea-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Building
  - gxx=16.2
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  - ccache=4.14
  # Libraries
  - ceres-solver=2.2.*=cpulgpl*
  - cli11=2.7
  - cpp-httplib=0.43
  - eigen=3.4
  - ffmpeg=8.1.*=lgpl*
  - fmt=12.1
  - icu=78.*
  - inja=3.5
  - libarchive=3.8.*=lgpl*
  - libcurl=8.23
  - libopencv=4.13.*=headless*
  - libprotobuf=6.33
  - libtorch=2.10.*=cuda*_mkl*
  - nlohmann_json=3.12
  - onnx=1.21
  - onnxruntime-cpp=1.26.*=*cuda*
  - openssl=3.6
  - simdjson=4.6.*
  - zlib-ng=2.3.*
  - pugixml=1.15
  - tbb-devel=2023.1
  - yaml-cpp=0.8
  # The Python module
  - nanobind=2.12
  - numpy=2.5
  - pip=26.2
  - python=3.12
  - scikit-build-core=1.1
  # Tests
  - gtest=1.18
  - pillow=12.3
  - pycocotools=2.0
  - pytest=9.1
  # Linters. clang-22 holds the compiler's own headers, which clang-tidy needs.
  - clang-22=22.1
  - clang-tools=22.1
  - mypy=1.20
  - ruff=0.16
  - shellcheck=0.11
