#include "backends/cuda/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "backends/accelerator.h"
#include "backends/cuda/fit.h"
#include "backends/cuda/signature.h"

namespace tunefarm::cuda {
namespace {

// Returns the driver's code for a tensor map's element type. Copies only move elements and fill in zeros, but
// a reduction through the map adds them as this type.
int tensor_element(const ElementTraits& type) {
  using enum ElementType;
  static const std::map<ElementType, int> codes{{kInt16, 1},   {kUint16, 1},  {kUint32, 2}, {kInt32, 3},
                                                {kUint64, 4},  {kInt64, 5},   {kHalf, 6},   {kFloat32, 7},
                                                {kFloat64, 8}, {kBfloat16, 9}};
  return type.bytes == 1 ? 0 : codes.at(type.type);
}

// Returns the bytes of the tensor map for a buffer at `start`.
std::string encode_map(const BoundArgument& map, const BoundArgument& buffer, Address start) {
  const BoundArgument::TensorMap& tiles = *map.map;
  const std::vector<uint64_t> shape(tiles.shape.begin(), tiles.shape.end());
  std::vector<uint64_t> strides(tiles.strides.begin(), tiles.strides.end());
  strides.push_back(0);  // so that it is not null for one dimension
  std::vector<uint32_t> box;
  for (const size_t extent : tiles.box) box.push_back(static_cast<uint32_t>(extent));
  const std::vector<uint32_t> steps(shape.size(), 1);
  EncodedTensorMap encoded{};
  check(driver().TensorMapEncodeTiled(
            &encoded, tensor_element(buffer.traits()), static_cast<uint32_t>(shape.size()),
            std::bit_cast<void*>(start + tiles.offset), shape.data(), strides.data(), box.data(),
            steps.data(), 0, static_cast<int>(std::bit_width(tiles.swizzle / 32)),
            static_cast<int>(std::bit_width(tiles.l2_promotion / 64)), 0),
        "encoding the tensor map " + map.spec->name);
  return {encoded.bytes.begin(), encoded.bytes.end()};
}

std::array<unsigned, 3> narrowed(const std::array<size_t, 3>& extents) {
  return {static_cast<unsigned>(extents[0]), static_cast<unsigned>(extents[1]),
          static_cast<unsigned>(extents[2])};
}

}  // namespace

// A struct is assembled recursively.
std::string bytes_of(const Plan& plan, size_t index, std::span<const Binding> bindings) {
  const BoundArgument& argument = plan.arguments[index];
  const Argument& spec = *argument.spec;
  if (spec.is_buffer()) return {reinterpret_cast<const char*>(&bindings[index].buffer), sizeof(Address)};
  if (argument.map) {
    const size_t buffer = spec.parts[0].argument;
    return encode_map(argument, plan.arguments[buffer], bindings[buffer].buffer);
  }
  std::string bytes(argument.bytes(), '\0');
  if (spec.access == Access::kTensorMap) return bytes;
  if (spec.access == Access::kScalar) argument.store_scalar(bindings[index].scalar, bytes.data());
  for (const auto& [member, offset] : spec.parts) {
    const std::string inner = bytes_of(plan, member, bindings);
    bytes.replace(offset, inner.size(), inner);
  }
  return bytes;
}

void Call::enqueue(Stream stream) const {
  std::vector<void*> pointers;
  pointers.reserve(parameters.size());
  for (const std::string& bytes : parameters) pointers.push_back(const_cast<char*>(bytes.data()));
  enqueue(stream, pointers.data());
}

void Call::enqueue(Stream stream, void** values) const {
  ClusterAttribute attribute = cluster;
  LaunchShape launch = shape;
  launch.stream = stream;
  if (launch.attribute_count > 0) launch.attributes = &attribute;
  const Result result = driver().LaunchKernelEx(&launch, function, values, nullptr);
  if (result != Result::kSuccess) check(result, "launching " + *name);
}

Program::Program(std::shared_ptr<const Cubin> cubin, const DeviceLimits& limits) : cubin_(std::move(cubin)) {
  Module module = nullptr;
  check(driver().ModuleLoadData(&module, cubin_->image.data()), "loading the cubin");
  module_.reset(module);
  for (const auto& [name, kernel] : cubin_->kernels) {
    Function& function = functions_[name];
    check(driver().ModuleGetFunction(&function, module, kernel.symbol.c_str()), "loading " + name);
    int static_bytes = 0;
    check(driver().FuncGetAttribute(&static_bytes, FunctionFact::kStaticSharedBytes, function),
          "asking about " + name);
    check(driver().FuncSetAttribute(function, FunctionFact::kMaxDynamicSharedBytes,
                                    static_cast<int>(limits.local_memory) - static_bytes),
          "allowing all shared memory to " + name);
  }
  for (const auto& [name, constant] : cubin_->constants) {
    size_t bytes = 0;
    check(driver().ModuleGetGlobal(&constants_[name], &bytes, module, constant.symbol.c_str()),
          "finding " + name);
  }
}

Call Program::call_of(const Plan& plan, const BoundLaunch& launch) const {
  constexpr size_t kPortableClusterBlocks = 8;
  const std::string& name = launch.spec->kernel;
  const Geometry shape = geometry_of(plan, launch, cubin_->kernels.at(name));
  Call call{&name,
            functions_.at(name),
            {narrowed(shape.grid), narrowed(shape.block), static_cast<unsigned>(shape.shared_bytes)},
            {.blocks = narrowed(shape.cluster)}};
  call.shape.attribute_count = shape.cluster_blocks() > 1 ? 1 : 0;
  if (shape.cluster_blocks() > kPortableClusterBlocks) {
    check(driver().FuncSetAttribute(call.function, FunctionFact::kAllowsLargeClusters, 1),
          "allowing large clusters to " + name);
  }
  return call;
}

void Program::check_limits(const Plan& plan) const {
  for (const BoundLaunch& launch : plan.launches) {
    Call call = call_of(plan, launch);
    const auto refuse = [&](const std::string& cause) {
      throw VariantFailure(Status::kOverLimits, fmt::format("'{}' {}", *call.name, cause));
    };

    int max_threads = 0;
    check(driver().FuncGetAttribute(&max_threads, FunctionFact::kMaxThreads, call.function),
          "asking about " + *call.name);
    const unsigned threads = call.shape.block[0] * call.shape.block[1] * call.shape.block[2];
    if (std::cmp_greater(threads, max_threads))
      refuse(fmt::format("has blocks of {} threads; as compiled, it allows {}", threads, max_threads));

    int dynamic_bytes = 0;
    check(driver().FuncGetAttribute(&dynamic_bytes, FunctionFact::kMaxDynamicSharedBytes, call.function),
          "asking about " + *call.name);
    if (std::cmp_greater(call.shape.shared_bytes, dynamic_bytes)) {
      refuse(fmt::format("needs {} bytes of dynamic shared memory; as compiled, it allows {}",
                         call.shape.shared_bytes, dynamic_bytes));
    }

    if (call.shape.attribute_count == 0) continue;
    call.shape.attributes = &call.cluster;
    int clusters = 0;
    check(driver().OccupancyMaxActiveClusters(&clusters, call.function, &call.shape),
          "fitting a cluster of " + *call.name);
    if (clusters == 0)
      refuse(fmt::format("has clusters of {}, of which none fits the device",
                         fmt::join(call.cluster.blocks, "x")));
  }
}

std::vector<Call> Program::bind(const Plan& plan, std::span<const Binding> bindings) const {
  std::vector<Call> calls;
  for (const BoundLaunch& launch : plan.launches) {
    Call& call = calls.emplace_back(call_of(plan, launch));
    for (const size_t index : parameters_of(plan, launch))
      call.parameters.push_back(bytes_of(plan, index, bindings));
  }
  return calls;
}

void Program::set_constants(const Plan& plan, std::span<const Binding> bindings, Stream stream,
                            std::optional<Stream> host_stream) const {
  for (const BoundLaunch& launch : plan.launches) {
    for (const auto& [name, index] : launch.spec->constants) {
      const BoundArgument& argument = plan.arguments[index];
      const Address place = constants_.at(name);
      if (argument.bytes() == 0) continue;
      check(argument.spec->is_buffer()
                ? driver().MemcpyDtoDAsync(place, bindings[index].buffer, argument.bytes(), stream)
                : driver().MemcpyHtoDAsync(place, bytes_of(plan, index, bindings).data(), argument.bytes(),
                                           host_stream.value_or(stream)),
            "setting the constant " + name);
    }
  }
}

}  // namespace tunefarm::cuda
