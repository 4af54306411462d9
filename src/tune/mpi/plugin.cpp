#include "tune/mpi/plugin.h"

#include <mpi.h>

#include <list>
#include <string>

namespace {

constexpr int kTag = 0;

struct Sending {
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

std::list<Sending> sendings;
std::string received;

void start(int* rank, int* size, int* local_rank) {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, *rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, local_rank);
  MPI_Comm_free(&machine);
}

// Two ranks that both waited to send a long message would wait for ever.
void send(int to, const char* bytes, size_t length) {
  Sending& sending = sendings.emplace_back(Sending{{bytes, length}});
  MPI_Isend(sending.bytes.data(), static_cast<int>(length), MPI_BYTE, to, kTag, MPI_COMM_WORLD,
            &sending.request);
}

const char* receive(int* from, size_t* length) {
  sendings.remove_if([](Sending& sending) {
    int is_done = 0;
    MPI_Test(&sending.request, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  });
  int has_come = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, kTag, MPI_COMM_WORLD, &has_come, &status);
  if (has_come == 0) return nullptr;
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  received.resize(count);
  MPI_Recv(received.data(), count, MPI_BYTE, status.MPI_SOURCE, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  *from = status.MPI_SOURCE;
  *length = received.size();
  return received.data();
}

void finish() {
  for (Sending& sending : sendings) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}

}  // namespace

extern "C" const tw::tune::MpiPlugin* tilewright_mpi_plugin() {
  static constexpr tw::tune::MpiPlugin kPlugin{start, send, receive, finish};
  return &kPlugin;
}
