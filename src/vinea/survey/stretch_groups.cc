#include "vinea/survey/stretch_groups.h"

#include <map>
#include <string>
#include <utility>

#include "vinea/survey/name_matching.h"

namespace vinea {

std::vector<StretchGroup> GroupByStretch(const Block& block) {
  std::vector<StretchGroup> groups;
  std::map<std::pair<std::string, std::string>, size_t> group_index_by_name;
  for (size_t i = 0; i < block.stretches.size(); ++i) {
    const FilmedStretch& pass = block.stretches[i];
    size_t group_index = groups.size();
    if (!pass.stretch.empty()) {
      const std::pair key(MakeLooseNameKey(pass.row), MakeLooseNameKey(pass.stretch));
      group_index = group_index_by_name.emplace(key, group_index).first->second;
    }
    if (group_index == groups.size()) groups.emplace_back();
    groups[group_index].push_back(i);
  }
  return groups;
}

}  // namespace vinea
