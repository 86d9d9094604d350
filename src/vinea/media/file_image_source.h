#pragma once

#include <filesystem>
#include <memory>

#include "vinea/media/image_source.h"

namespace vinea {

// Returns a source that decodes at reduced resolution where the requested size allows, which is
// several times faster for a large JPEG. Throws InputError if `path` is not a readable image.
[[nodiscard]] std::shared_ptr<const ImageSource> OpenImage(const std::filesystem::path& path);

}  // namespace vinea
