# rattler-build build --recipe conda --channel conda-forge --output-dir CHANNEL
# The pins are those of environment.yml, and a test holds them to it.
package:
  name: vinea
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  script: python -m pip install . --no-build-isolation --no-deps --verbose

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake 4.4.*
    - ninja 1.13.*
    - pkg-config 0.29.*
  host:
    - ceres-solver 2.2.* cpulgpl*
    - cli11 2.7.*
    - cpp-httplib 0.43.*
    - eigen 3.4.*
    - ffmpeg 8.1.* lgpl*
    - fmt 12.1.*
    - icu 78.*
    - inja 3.5.*
    - libarchive 3.8.* lgpl*
    - libcurl 8.23.*
    - libopencv 4.13.* headless*
    - libprotobuf 6.33.*
    - libtorch 2.10.* cpu_mkl*
    - nlohmann_json 3.12.*
    - onnx 1.21.*
    - onnxruntime-cpp 1.24.2.* *cpu
    - openssl 3.6.*
    - simdjson 4.6.*
    - zlib-ng 2.3.*
    - pugixml 1.15.*
    - tbb-devel 2023.1.*
    - yaml-cpp 0.8.*
    - nanobind 2.12.*
    - numpy 2.5.*
    - pip 26.2.*
    - python 3.12.*
    - scikit-build-core 1.1.*
    - gtest 1.18.*
  run:
    # The first five pin the builds, which the libraries' own run exports do not.
    - ceres-solver * cpulgpl*
    - ffmpeg * lgpl*
    - libarchive * lgpl*
    - libopencv * headless*
    - onnxruntime-cpp 1.24.2.*
    - numpy >=2
    - python
  ignore_run_exports:
    by_name: [gtest, onnx]

tests:
  - script: vinea demo --quiet -o demo
  - python:
      imports: [vinea]
      pip_check: false

about:
  summary: Detects, tracks and counts grape bunches in phone video, on an ordinary CPU
  # The code, and the bundled weights.
  license: Apache-2.0 AND CC-BY-NC-4.0
  license_file: [LICENSE, models/README.md]
