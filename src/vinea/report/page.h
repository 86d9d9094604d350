#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace vinea {

// Fills the inja template templates/`name` with `data`. Every string in `data` is escaped, so a
// page cannot be given markup. A page extends "page.html", which reads `title`, and may include
// "warnings.html", which reads the list `warnings`. It may have one <script>.
[[nodiscard]] std::string RenderPage(const std::string& name, const nlohmann::json& data);

// For <a href>: a file name may contain #, ? or %, which are reserved in a URL.
[[nodiscard]] std::string PercentEncodePath(std::string_view path);

// A data URI, for <img src>.
[[nodiscard]] std::string MakeJpegDataUri(std::string_view jpeg);

// As a video player shows it, with tenths: "1:05.3".
[[nodiscard]] std::string FormatClockTime(double time_s);

}  // namespace vinea
