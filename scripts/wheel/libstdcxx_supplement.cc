// The symbols of GCC 16's libstdc++ that bundle.py cannot take from libstdc++.a, because their
// object files would duplicate the state of the system's libstdc++.

#include <cxxabi.h>

#include <exception>
#include <ios>

// Since GCC 13, <iostream> refers to this symbol and leaves initialisation to the library. An older
// library needs an Init object.
extern const std::ios_base::Init kStreamInitializer __asm__("_ZSt21ios_base_library_initv");
const std::ios_base::Init kStreamInitializer;

// Called when an exception leaves a noexcept function. The terminate handler can rethrow it.
extern "C" [[noreturn]] void CallTerminate(void* exception) __asm__("__cxa_call_terminate");
void CallTerminate(void* exception) {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}
