#pragma once

namespace vinea {

// The SHA-256 of the sources that this program was built from, in hexadecimal. It is part of every
// cache key of counts and pseudo-labels, since Version() stays the same across most changes.
// cmake/SourceFingerprint.cmake generates the definition.
[[nodiscard]] const char* GetSourceFingerprint();

}  // namespace vinea
