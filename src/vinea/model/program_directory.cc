#include "vinea/model/program_directory.h"

#include <dlfcn.h>
#include <link.h>

#include <system_error>

namespace vinea {
namespace {

std::filesystem::path FindProgramDirectory() {
  Dl_info ignored_info;
  void* entry = nullptr;
  dladdr1(reinterpret_cast<void*>(&FindProgramDirectory), &ignored_info, &entry, RTLD_DL_LINKMAP);
  // A program, unlike a library, has no name here.
  const char* name = entry != nullptr ? static_cast<const link_map*>(entry)->l_name : "";
  std::error_code ignored;
  return std::filesystem::canonical(*name != '\0' ? name : "/proc/self/exe", ignored).parent_path();
}

// Resolved at load time: a library's name may be relative to a working directory that changes
// later.
const std::filesystem::path kProgramDirectory = FindProgramDirectory();

}  // namespace

const std::filesystem::path& GetProgramDirectory() { return kProgramDirectory; }

}  // namespace vinea
