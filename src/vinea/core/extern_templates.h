#pragma once

// The first of every precompiled header. In C++23, <ostream> and <filesystem> include <format>,
// whose inline functions instantiate every standard formatter in each translation unit: about half
// of the time of a build. libstdc++ exports these instances, but declares them only for C++20.

#include <format>

#if _GLIBCXX_RELEASE == 16 && !defined(__clang__)
namespace std::__format {
extern template _Sink_iter<char> __do_vformat_to<char, 1>(_Sink_iter<char>, string_view,
                                                          format_context&);
extern template _Sink_iter<wchar_t> __do_vformat_to<wchar_t, 1>(_Sink_iter<wchar_t>, wstring_view,
                                                                wformat_context&);
}  // namespace std::__format
#endif
