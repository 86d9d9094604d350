# Torch's own CMake package looks for MKL's and protobuf's development files, which are not needed.
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(C10_LIBRARY c10 REQUIRED)

vinea_add_layer(torch
  PUBLIC vinea_train
  PRIVATE ${TORCH_CPU_LIBRARY} ${C10_LIBRARY} TBB::tbb
  TEST vinea_infer vinea_synth opencv_imgproc
  PCH <filesystem> <ATen/TensorOperators.h> <ATen/core/Tensor.h> <fmt/format.h> <opencv2/core.hpp>)
target_compile_options(vinea_torch PRIVATE -fopenmp-simd)
# torch::optim includes its own headers from here.
find_path(TORCH_API_DIRECTORY torch/optim.h PATH_SUFFIXES torch/csrc/api/include REQUIRED)
target_include_directories(vinea_torch SYSTEM PRIVATE ${TORCH_API_DIRECTORY})

# Loading LibTorch is slow, so the programs open this module only when they train.
add_library(vinea_trainer MODULE module/entry.cc module/has_cuda.cc)
target_link_libraries(vinea_trainer PRIVATE vinea_torch)
target_link_options(vinea_trainer PRIVATE LINKER:--exclude-libs,ALL)
# LibTorch's CUDA half registers itself when it is loaded, so no symbol asks for it.
find_library(TORCH_CUDA_LIBRARY torch_cuda)
if(TORCH_CUDA_LIBRARY)
  target_link_options(vinea_trainer PRIVATE
                      LINKER:--push-state,--no-as-needed,${TORCH_CUDA_LIBRARY},--pop-state)
endif()
vinea_set_warnings(vinea_trainer)
