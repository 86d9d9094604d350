#pragma once

#include <filesystem>
#include <string>

#include "vinea/media/video_tags.h"
#include "vinea/survey/sheet_table.h"

namespace vinea {

// Fills the date, latitude and longitude cells of `row`.
void CopyVideoTags(const VideoTags& tags, SheetTable::Row& row);

// The text of a CSV sheet. Columns that few surveys need are omitted if they are empty.
[[nodiscard]] std::string FormatSheetTable(const SheetTable& table);

// Writes a new sheet with a line for each video in or under `directory`, and returns their number.
// Each subdirectory is one block. Throws InputError if there are no videos, or `sheet` exists.
int WriteSurveyTemplate(const std::filesystem::path& directory, const std::filesystem::path& sheet);

}  // namespace vinea
