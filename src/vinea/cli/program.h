#pragma once

#include <span>
#include <string>

namespace vinea::cli {

// The entry point. `arguments` excludes the program name. Returns the exit status.
[[nodiscard]] int RunProgram(std::span<const std::string> arguments);

// A handler for std::set_terminate. It prints one message and exits with status 1. TBB throws in a
// worker thread, where nothing can catch the exception, if it cannot start another worker.
[[noreturn]] void ExitOnUncaughtException();

}  // namespace vinea::cli
