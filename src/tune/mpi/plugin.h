// The little that tuning needs of MPI, behind a table of functions in a library of its own. Each MPI has its
// own binary interface, and is slow to load, so the program itself is not linked with one.
#pragma once

#include <cstddef>

namespace tw::tune {

struct MpiPlugin {
  /// `local_rank` counts the ranks on this machine.
  void (*start)(int* rank, int* size, int* local_rank);
  /// Copies the bytes, and does not wait.
  void (*send)(int to, const char* bytes, size_t length);
  /// Does not wait. Null if nothing has come; otherwise the bytes last until the next call.
  const char* (*receive)(int* from, size_t* length);
  void (*finish)();
};

constexpr const char* kMpiPluginFile = "libtilewright_mpi.so";
/// Takes nothing, and gives a `const MpiPlugin*`.
constexpr const char* kMpiPluginSymbol = "tilewright_mpi_plugin";

}  // namespace tw::tune
