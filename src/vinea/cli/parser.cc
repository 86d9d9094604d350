#include "vinea/cli/parser.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <type_traits>

#include "vinea/core/error.h"

namespace vinea::cli {
namespace {

namespace fs = std::filesystem;

// Appended to an argument in brackets, such as a directory named [2026], which CLI11 would
// otherwise split as a list.
constexpr char kListEscapeSuffix = '\0';

constexpr const char* kConfigName = "--config";
constexpr const char* kConfigHelp = "A TOML file of options, such as `threads = 4`";

// The scalar type of an optional or vector target.
template <typename T>
struct ElementTraits {
  using Type = T;
};
template <typename T>
struct ElementTraits<std::optional<T>> : ElementTraits<T> {};
template <typename T>
struct ElementTraits<std::vector<T>> : ElementTraits<T> {};
template <typename T>
using Element = typename ElementTraits<T>::Type;
template <typename T>
constexpr bool kIsList = std::is_same_v<T, std::vector<Element<T>>>;

// "--min-score" and "-o,--output" are "min-score" and "output".
std::string GetOptionKey(const OptionSpec& spec) {
  const size_t dashes_index = spec.name.find("--");
  if (dashes_index == std::string::npos) return CLI::detail::to_lower(spec.name);
  return spec.name.substr(dashes_index + 2, spec.name.find(',', dashes_index) - dashes_index - 2);
}

std::string FormatRange(const OptionSpec& spec) {
  if (std::isfinite(spec.max_value))
    return fmt::format(" from {} to {}", spec.min_value, spec.max_value);
  return std::isfinite(spec.min_value) ? fmt::format(" of at least {}", spec.min_value) : "";
}

// Replaces CLI11's conversion, which parses 010 as octal and accepts "nan".
template <typename T>
T ParseValue(const OptionSpec& spec, std::string text) {
  if (text.ends_with(kListEscapeSuffix)) text.pop_back();
  if constexpr (std::is_arithmetic_v<T>) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    // Compared as float: in double precision, 0.1F would exceed a bound of 0.1.
    const auto number = static_cast<float>(value);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) ||
        number < static_cast<float>(spec.min_value) ||
        number > static_cast<float>(spec.max_value)) {
      throw CLI::ValidationError(
          fmt::format("--{} is `{}`, but must be {}{}{}", GetOptionKey(spec), text,
                      std::is_integral_v<T> ? "an integer" : "a number", FormatRange(spec),
                      text.contains(',') ? ", written without a comma" : ""));
    }
    return value;
  } else {
    if (text.empty()) throw CLI::ValidationError(spec.name + " is empty");
    if (spec.choices.empty()) return text;
    std::string choice = CLI::detail::to_lower(text);
    if (std::ranges::count(spec.choices, choice) > 0) return choice;
    throw CLI::ValidationError(fmt::format("{} is `{}`, but must be one of {}", spec.name, text,
                                           fmt::join(spec.choices, ", ")));
  }
}

template <typename T>
nlohmann::json ConvertToJson(const T& value) {
  if constexpr (std::is_same_v<T, std::optional<Element<T>>>) {
    return value ? ConvertToJson(*value) : nullptr;
  } else if constexpr (std::is_same_v<T, float>) {
    // 0.3F is recorded as 0.3, and not as the double nearest to it.
    return nlohmann::json::parse(fmt::format("{}", value), nullptr, false);
  } else {
    return value;
  }
}

std::string FormatValue(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

template <typename T>
nlohmann::json DescribeOption(const OptionSpec& spec, const T* target) {
  using Scalar = Element<T>;
  return {{"name", GetOptionKey(spec)},
          {"help", spec.help},
          {"type", std::is_same_v<Scalar, bool>       ? "flag"
                   : std::is_integral_v<Scalar>       ? "integer"
                   : std::is_floating_point_v<Scalar> ? "number"
                   : std::is_same_v<Scalar, fs::path> ? "path"
                                                      : "text"},
          {"list", kIsList<T>},
          {"positional", !spec.name.starts_with('-')},
          {"required", spec.required},
          {"default", ConvertToJson(*target)},
          {"choices", spec.choices}};
}

CLI::Option* RegisterOption(CLI::App& app, const OptionSpec& spec, bool* target) {
  return app.add_flag(spec.name, *target, spec.help);
}

template <typename T>
CLI::Option* RegisterOption(CLI::App& app, const OptionSpec& spec, T* target) {
  const auto store = [&spec, target](const CLI::results_t& texts) {
    if constexpr (kIsList<T>) {
      target->clear();
      for (const auto& text : texts) target->push_back(ParseValue<Element<T>>(spec, text));
    } else {
      *target = ParseValue<Element<T>>(spec, texts.back());
    }
    return true;
  };
  CLI::Option* option = app.add_option(spec.name, CLI::callback_t(store), spec.help);
  const bool positional = !spec.name.starts_with('-');
  if (kIsList<T>) {
    option->expected(1, -1)->allow_extra_args(positional)->take_all();
    if (!positional) option->expected(1);
  } else if (!positional) {
    option->take_last();
  }
  if (!spec.choices.empty()) {
    option->type_name(fmt::format("{}", fmt::join(spec.choices, "|")));
  } else if (!positional) {
    option->type_name(std::is_arithmetic_v<Element<T>>       ? "N"
                      : std::is_same_v<Element<T>, fs::path> ? "PATH"
                                                             : "TEXT");
  }
  if (const auto value = ConvertToJson(*target); !value.empty() && !spec.required) {
    option->default_str(FormatValue(value));
  }
  return option;
}

// Lenient TOML: accepts a byte-order mark, and underscores or upper case in keys. A section such
// as [count] or [label.boxes] applies only to that command.
class ConfigFile final : public CLI::ConfigTOML {
 public:
  ConfigFile(const CLI::App& app, const Parser::Help& help) : app_(app), help_(help) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::string text(std::istreambuf_iterator<char>(input), {});
    if (text.contains('\0')) {
      throw CLI::ConfigError("the config file is not UTF-8 text; save it as that");
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::istringstream lines(text);
    std::vector<CLI::ConfigItem> selected_items;
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(lines)) {
      const std::string section = CLI::detail::to_lower(CLI::detail::join(item.parents, " "));
      // CLI11 marks where a section starts and ends with these two names.
      if (item.name == "++" || item.name == "--") continue;
      if (!section.empty() && section != help_.command) {
        if (std::ranges::count(help_.all_commands, section) > 0) continue;
        throw CLI::ConfigError(fmt::format("the section [{}] is not a command", section));
      }
      item.parents.clear();
      item.name = CLI::detail::to_lower(item.name);
      std::ranges::replace(item.name, '_', '-');
      CheckItem(item);
      std::erase_if(selected_items,
                    [&](const auto& existing) { return existing.name == item.name; });
      selected_items.push_back(std::move(item));
    }
    return selected_items;
  }

 private:
  void CheckItem(const CLI::ConfigItem& item) const {
    const CLI::Option* option = app_.get_option_no_throw("--" + item.name);
    if (option == nullptr) throw CLI::ConfigError(fmt::format("`{}` is not an option", item.name));
    if (item.inputs.size() > 1 &&
        option->get_multi_option_policy() != CLI::MultiOptionPolicy::TakeAll) {
      throw CLI::ConfigError(fmt::format(
          "`{}` takes one value: put text in quotes, and write a number without a comma or a space",
          item.name));
    }
  }

  const CLI::App& app_;
  const Parser::Help& help_;
};

}  // namespace

void Parser::ParseArguments(const Help& help, std::vector<std::string> arguments) {
  CLI::App app(help.summary, "vinea " + help.command);
  app.footer(fmt::format("Example: vinea {} {}", help.command, help.example));
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(34);
  std::vector<const CLI::Option*> options;
  options.reserve(specs_.size());
  for (const OptionSpec& spec : specs_) {
    options.push_back(
        std::visit([&](auto* target) { return RegisterOption(app, spec, target); }, spec.target)
            ->required(spec.required));
  }
  const CLI::Option* config = app.set_config(kConfigName, "", kConfigHelp)->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFile>(app, help));
  app.allow_config_extras(CLI::config_extras_mode::error);

  for (std::string& argument : arguments) {
    if (argument.starts_with('[') && argument.ends_with(']')) argument += kListEscapeSuffix;
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(std::move(arguments));
  } catch (const CLI::CallForHelp&) {
    throw HelpRequested{app.help()};
  } catch (const CLI::ParseError& error) {
    throw InputError(
        "{}{}. See `vinea {} --help`.", error.what(),
        config->empty() ? "" : fmt::format(" (config file: {})", config->results().back()),
        help.command);
  }
  for (size_t i = 0; i < specs_.size(); ++i) {
    specs_[i].is_specified = !options[i]->empty();
    if (specs_[i].on_parsed) specs_[i].on_parsed();
  }
}

bool Parser::IsSpecified(const std::string& name) const {
  return std::ranges::any_of(
      specs_, [&](const OptionSpec& spec) { return spec.name == name && spec.is_specified; });
}

nlohmann::json Parser::GetValues() const {
  auto values = nlohmann::json::object();
  for (const OptionSpec& spec : specs_) {
    values[GetOptionKey(spec)] =
        std::visit([](const auto* target) { return ConvertToJson(*target); }, spec.target);
  }
  return values;
}

nlohmann::json Parser::DescribeOptions() const {
  auto descriptions = nlohmann::json::array();
  for (const OptionSpec& spec : specs_) {
    descriptions.push_back(
        std::visit([&](const auto* target) { return DescribeOption(spec, target); }, spec.target));
  }
  const std::optional<fs::path> config;
  descriptions.push_back(DescribeOption({.name = kConfigName, .help = kConfigHelp}, &config));
  return descriptions;
}

}  // namespace vinea::cli
