#include "runtime/cuda_context_state.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "backends/binary_files.h"
#include "backends/cuda/signature.h"
#include "common/names.h"
#include "runtime/binary_cache.h"

namespace tunefarm::runtime {
namespace {

// NVRTC for one kind of GPU, or the reason why there is none.
struct FoundCompiler {
  std::optional<cuda::Compiler> compiler;
  std::string trouble;
};

// NVRTC is large, so it is loaded only once a variant needs it.
const FoundCompiler& compiler_for(const cuda::Target& target) {
  static auto& mutex = *new std::mutex;
  static auto& by_capability = *new std::map<int, FoundCompiler>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = by_capability.try_emplace(target.capability);
  if (!is_new) return entry->second;
  try {
    const std::optional<std::filesystem::path> folder = cache_folder();
    entry->second.compiler.emplace(target,
                                   folder ? std::make_shared<BinaryFolder>(*folder / "cubins") : nullptr);
  } catch (const std::runtime_error& error) {
    entry->second.trouble = error.what();
  }
  return entry->second;
}

}  // namespace

Descriptor describe_for(const cuda::Gpu& gpu, const Catalog& catalog) {
  if (const auto label = cuda::CarriedCode(catalog.programs, gpu.target()).compiler_label())
    return gpu.describe(*label);
  const std::optional<cuda::Compiler>& compiler = compiler_for(gpu.target()).compiler;
  return gpu.describe(compiler ? compiler->label() : "no NVRTC");
}

CudaContextState& CudaContextState::of(cuda::Context context) {
  static auto& states = *new InsertOnlyMap<CudaContextState>;
  unsigned long long id = 0;  // unlike its address, a context's id is never reused
  cuda::check(cuda::driver().CtxGetId(context, &id), "asking about the stream's context");
  const std::array key{static_cast<int64_t>(id)};
  if (CudaContextState* known = states.find(key)) return *known;
  int handle = 0;
  cuda::check(cuda::driver().CtxGetDevice(&handle), "asking about the stream's context");
  return states.add(key, std::make_unique<CudaContextState>(cuda::Gpu(handle)));
}

CudaContextState::CudaContextState(const cuda::Gpu& gpu)
    : gpu_(gpu), limits_(gpu.describe_for_programs().limits) {}

CudaContextState::Loaded& CudaContextState::load(const Catalog& catalog, const Plan& plan) {
  const cuda::Target target = gpu_.target();
  const cuda::CarriedCode code(catalog.programs, target);
  const CompiledProgram* carried = code.find(plan);
  const cuda::Unit unit = cuda::unit_of(plan);
  // Code for an earlier GPU serves only where nothing can be compiled for this one.
  if (carried != nullptr && (code.is_native(*carried) || !compiler_for(target).compiler)) {
    const std::string key = fmt::format("{} {} {}", carried->hash, fmt::join(keys_of(unit.kernels), " "),
                                        fmt::join(keys_of(unit.constants), " "));
    return load(key, [&] { return cuda::unpacked(*carried, plan); });
  }

  const FoundCompiler& found = compiler_for(target);
  if (!found.compiler) {
    throw VariantFailure(
        Status::kCompileError,
        fmt::format(
            "it needs NVRTC, or the code that `tunefarm export --arch sm_{} --size ...` adds: {:.120}",
            target.capability, found.trouble));
  }
  return load(found.compiler->key_of(unit), [&] { return found.compiler->compile(unit); });
}

CudaContextState::Loaded& CudaContextState::load(
    const std::string& key, const std::function<std::shared_ptr<const cuda::Cubin>()>& make) {
  std::unique_lock finding(mutex_);
  Loaded& loaded = by_key_[key];
  finding.unlock();

  const std::lock_guard loading(loaded.mutex);
  if (loaded.failure) throw VariantFailure(*loaded.failure);
  try {
    const cuda::OutsideCapture outside;
    if (!loaded.program) loaded.program.emplace(make(), limits_);
  } catch (const VariantFailure& failed) {
    if (!failed.is_machine_bound()) loaded.failure = failed.outcome();
    throw;
  }
  return loaded;
}

const CudaContextState::Prepared& CudaContextState::prepared(const Catalog& catalog,
                                                             const Decision& decision) {
  const std::array key{reinterpret_cast<int64_t>(&decision)};
  if (const Prepared* known = by_decision_.find(key)) return *known;

  const Plan& plan = decision.plan;
  Prepared made{load(catalog, plan)};
  std::set<size_t> buffers;
  for (const BoundLaunch& launch : plan.launches) {
    made.calls.push_back(made.loaded.program->call_of(plan, launch));
    made.parameters.push_back(cuda::parameters_of(plan, launch));
    for (const size_t index : launch.spec->uses) {
      if (plan.arguments[index].spec->is_buffer() && plan.arguments[index].count > 0) buffers.insert(index);
    }
  }
  made.used_buffers.assign(buffers.begin(), buffers.end());
  return by_decision_.add(key, std::make_unique<Prepared>(std::move(made)));
}

const cuda::Program& CudaContextState::load_for_graph(const cuda::Program& program, const Plan& plan,
                                                      std::span<const cuda::Binding> bindings,
                                                      cuda::Stream captured) {
  const cuda::OutsideCapture outside;
  cuda::Program twin = program.twin(limits_);
  cuda::Stream handle = nullptr;
  cuda::check(cuda::driver().StreamCreate(&handle, cuda::kIndependentStream), "making a stream");
  const cuda::Owned<cuda::Stream> uncaptured(handle);
  twin.set_constants(plan, bindings, captured, handle);
  cuda::check(cuda::driver().StreamSynchronize(handle), "setting the constants");

  const std::lock_guard lock(mutex_);
  return in_graphs_.emplace_back(std::move(twin));
}

cuda::Pool CudaContextState::pool() {
  const std::lock_guard lock(mutex_);
  if (pool_ != nullptr) return pool_;
  const cuda::OutsideCapture outside;
  const cuda::PoolKind kind{.location = {.device = gpu_.handle()}};
  cuda::check(cuda::driver().MemPoolCreate(&pool_, &kind), "making a pool of scratch memory");
  uint64_t kept_bytes = uint64_t{256} << 20;  // how much the pool keeps while it is idle
  cuda::driver().MemPoolSetAttribute(pool_, cuda::kPoolReleaseThreshold, &kept_bytes);
  return pool_;
}

}  // namespace tunefarm::runtime
