#include "runtime/host_arrays.h"

#include "ir/simplify.h"
#include "runtime/gpu.h"

namespace tw {
namespace {

class Copying final : public Executable {
 public:
  Copying(std::unique_ptr<Executable> executable, Signature signature, Target target)
      : executable_(std::move(executable)), signature_(std::move(signature)), target_(std::move(target)) {}

  void run(const Arguments& arguments, StreamHandle /*stream*/) override {
    const DeviceScope device(target_);
    Arguments on_device = arguments;
    std::vector<DeviceBuffer> buffers;
    for (size_t i = 0; i < arguments.arrays.size(); ++i) {
      // Outputs go there too, since the kernel may leave some elements as they are.
      const DeviceBuffer& buffer = buffers.emplace_back(bytes_in(signature_.arrays[i], arguments));
      on_device.arrays[i] = buffer.data();
      copy_to_device(buffer.data(), arguments.arrays[i], buffer.bytes());
    }
    executable_->run(on_device, nullptr);
    synchronize();
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (signature_.arrays[i].written)
        copy_to_host(arguments.arrays[i], buffers[i].data(), buffers[i].bytes());
    }
  }

 private:
  [[nodiscard]] size_t bytes_in(const ArrayArgument& array, const Arguments& arguments) const {
    std::map<std::string, int64_t> sizes;
    for (size_t i = 0; i < signature_.sizes.size(); ++i) sizes[signature_.sizes[i].name] = arguments.sizes[i];
    size_t bytes = bytes_of(array.type);
    for (const Expr& length : array.shape) bytes *= std::max<int64_t>(evaluate(length, sizes), 0);
    return bytes;
  }

  std::unique_ptr<Executable> executable_;
  Signature signature_;
  Target target_;
};

}  // namespace

std::unique_ptr<Executable> on_host_arrays(std::unique_ptr<Executable> executable, const Signature& signature,
                                           const Target& target) {
  if (!runs_on_device(target)) return executable;
  return std::make_unique<Copying>(std::move(executable), signature, target);
}

}  // namespace tw
