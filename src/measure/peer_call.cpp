#include "measure/peer_call.h"

#include "measure/inputs.h"

namespace tw {
namespace {

ErrorModel error_model_of(const Product& product) {
  return {.precision = product.uses_tf32 ? Precision::Tf32 : Precision::Default,
          .on_tensor_cores = product.uses_tensor_cores(),
          .partial_sums = product.has_16_bit_result ? std::optional(product.type) : std::nullopt};
}

}  // namespace

PeerResult load_peer(const Program& program, const Target& target, StreamHandle stream) {
  if (!target.runner.empty()) fail("this machine's libraries are no measure of a runner's");
  std::optional<Product> product = find_library_product(program);
  if (!product) fail("the kernel is not built around one matrix product, or that is empty");
  if (target.backend == Backend::Cpu) return {load_openblas(target), without_16_bit_types(*product)};
  if (target.backend != Backend::Cuda) fail("only CUDA and the CPU have a library to compare with");
  product->uses_tf32 = product->type == Type::F32 && program.precision == Precision::Tf32;
  return {load_cublas(stream), *product};
}

PeerCall::PeerCall(PeerResult& peer, Trial& trial, const Stopwatch& stopwatch, bool is_on_gpu) : peer_(peer) {
  for (const size_t array : peer.product.arrays) matrices_.push_back(trial.arguments().arrays[array]);
  if (matrices_.empty()) make_matrices(is_on_gpu);
  const Work call = std::cref(*this);
  stopwatch.run(call);
  if (peer.product.arrays.empty()) return;
  peer.verdict = trial.check([&] { stopwatch.run_as_timed(call); }, error_model_of(peer.product));
  if (!peer.verdict->problem.empty())
    fail("{}'s result is wrong: {}", peer.library.name, peer.verdict->problem);
  trial.keep_as_second_opinion();
}

void PeerCall::make_matrices(bool is_on_gpu) {
  const Product& product = peer_.product;
  for (const auto& [layout, type] : {std::pair(product.a, product.type), std::pair(product.b, product.type),
                                     std::pair(product.c, product.result_type())}) {
    const std::string name = "a matrix for " + peer_.library.name;
    HostArray& original = originals_.emplace_back(name, type, Shape{product.batch, layout.batch_stride});
    fill_random(original, originals_.size());
    matrices_.push_back(own_.emplace_back(name, original, is_on_gpu).data());
  }
}

}  // namespace tw
