# shellcheck shell=bash
# Source this file in bash to put the checkout's compiler, libraries and linters first.

CONDA_PREFIX=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../.env")
export CONDA_PREFIX
export PATH=$CONDA_PREFIX/bin:$PATH
export PKG_CONFIG_PATH=$CONDA_PREFIX/lib/pkgconfig
export CC=$CONDA_PREFIX/bin/gcc CXX=$CONDA_PREFIX/bin/g++
# Without these, ccache cannot store what uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
# Another environment may be active, and its libraries must not be mixed in.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_PREFIX_PATH PYTHONHOME PYTHONPATH
