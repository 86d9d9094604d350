#include "vinea/core/natural_order.h"

#include <algorithm>
#include <cctype>
#include <tuple>

namespace vinea {
namespace {

// Consumes one character or one run of digits from `name`, and returns its sort key.
std::tuple<int, size_t, std::string_view> ConsumeToken(std::string_view& name) {
  const size_t digit_count = std::min(name.find_first_not_of("0123456789"), name.size());
  const int letter = std::tolower(static_cast<unsigned char>(name.front()));
  std::string_view number = name.substr(0, digit_count);
  number.remove_prefix(std::min(number.find_first_not_of('0'), digit_count));
  name.remove_prefix(std::max<size_t>(digit_count, 1));
  return {digit_count > 0 ? '0' : letter, number.size(), number};
}

}  // namespace

bool NaturalLess(std::string_view a, std::string_view b) {
  std::string_view rest_a = a;
  std::string_view rest_b = b;
  while (!rest_a.empty() && !rest_b.empty()) {
    const auto token_a = ConsumeToken(rest_a);
    const auto token_b = ConsumeToken(rest_b);
    if (token_a != token_b) return token_a < token_b;
  }
  return rest_a.empty() && rest_b.empty() ? a < b : rest_a.empty();
}

}  // namespace vinea
