#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace vinea::cli {

// Thrown for --help, with the help text.
struct HelpRequested {
  std::string text;
};

// One option or argument of a command.
struct OptionSpec {
  // The variable that receives the value. Its initial value is the default.
  using Target = std::variant<bool*, int*, int64_t*, uint64_t*, float*, double*, std::string*,
                              std::filesystem::path*, std::optional<int>*, std::optional<float>*,
                              std::optional<double>*, std::optional<std::filesystem::path>*,
                              std::vector<std::filesystem::path>*, std::vector<std::string>*>;

  OptionSpec& SetRange(double lower_bound, double upper_bound) {
    min_value = lower_bound;
    max_value = upper_bound;
    return *this;
  }
  OptionSpec& SetMin(double lower_bound) { return SetRange(lower_bound, max_value); }
  OptionSpec& SetRequired() {
    required = true;
    return *this;
  }

  std::string name;
  Target target;
  std::string help;
  double min_value = -std::numeric_limits<double>::infinity();
  double max_value = std::numeric_limits<double>::infinity();
  bool required = false;
  // The allowed values; empty allows any.
  std::vector<std::string> choices;
  std::function<void()> on_parsed;
  bool is_specified = false;
};

// Declares and parses a command's options. It hides CLI11, which is slow to compile. Every target
// must outlive the parser.
class Parser {
 public:
  // `name` is such as "--model". A bool is a flag, and takes "--masks,!--no-masks" too. A vector
  // takes one value each time that the option is given.
  template <typename T>
  OptionSpec& AddOption(const std::string& name, T& target, const std::string& help) {
    return specs_.emplace_back(OptionSpec{.name = name, .target = &target, .help = help});
  }

  // A required positional argument. `name` is in upper case. A vector takes one or more values.
  template <typename T>
  OptionSpec& AddArgument(const std::string& name, T& target, const std::string& help) {
    return AddOption(name, target, help).SetRequired();
  }

  // An option whose allowed strings each map to a value, such as an enumerator.
  template <typename T>
  OptionSpec& AddChoice(const std::string& name, T& target,
                        std::vector<std::pair<std::string, T>> choice_values,
                        const std::string& help) {
    std::string& selected = selected_choices_.emplace_back();
    OptionSpec& spec = AddOption(name, selected, help);
    for (const auto& [choice, value] : choice_values) {
      spec.choices.push_back(choice);
      if (value == target) selected = choice;
    }
    spec.on_parsed = [&selected, &target, choice_values = std::move(choice_values)] {
      for (const auto& [choice, value] : choice_values) {
        if (choice == selected) target = value;
      }
    };
    return spec;
  }

  struct Help {
    // Such as "label boxes".
    std::string command;
    std::string summary;
    std::string example;
    // A config file may have a section for each.
    std::vector<std::string> all_commands;
  };

  // Parses `arguments`, then the --config file. Throws InputError or HelpRequested.
  void ParseArguments(const Help& help, std::vector<std::string> arguments);

  // Whether option `name`, with its dashes, was in the arguments or the config file.
  [[nodiscard]] bool IsSpecified(const std::string& name) const;

  // Every option's value, keyed by its name without dashes.
  [[nodiscard]] nlohmann::json GetValues() const;

  // An array with each option's name, help, type, default and choices, for language bindings.
  [[nodiscard]] nlohmann::json DescribeOptions() const;

 private:
  std::deque<OptionSpec> specs_;
  std::deque<std::string> selected_choices_;
};

}  // namespace vinea::cli
