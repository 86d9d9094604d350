c_compiler_version: ["16.2"]
cxx_compiler_version: ["16.2"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"]
