#include "runtime/cuda_context_state.h"

#include "backends/binary_files.h"
#include "runtime/binary_cache.h"
#include "runtime/insert_only_map.h"

namespace tunefarm::runtime {
namespace {

std::shared_ptr<BinaryCache> cubin_cache() {
  const std::optional<std::filesystem::path> folder = cache_folder();
  return folder ? std::make_shared<BinaryFolder>(*folder / "cubins") : nullptr;
}

}  // namespace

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
    : gpu_(gpu), compiler_(gpu.target(), cubin_cache()), device_(gpu.describe(compiler_)) {}

CudaContextState::Loaded& CudaContextState::load(const std::string& key, const Plan& plan) {
  std::unique_lock finding(mutex_);
  Loaded& loaded = by_key_[key];
  finding.unlock();

  const std::lock_guard loading(loaded.mutex);
  if (loaded.failure) throw VariantFailure(*loaded.failure);
  try {
    if (!loaded.program) loaded.program.emplace(compiler_.compile(cuda::unit_of(plan)), device_.limits);
  } catch (const VariantFailure& failed) {
    if (!failed.is_machine_bound()) loaded.failure = failed.outcome();
    throw;
  }
  return loaded;
}

cuda::Pool CudaContextState::pool() {
  const std::lock_guard lock(mutex_);
  if (pool_ != nullptr) return pool_;
  const cuda::PoolKind kind{.location = {.device = gpu_.handle()}};
  cuda::check(cuda::driver().MemPoolCreate(&pool_, &kind), "making a pool of scratch memory");
  uint64_t kept_bytes = uint64_t{256} << 20;  // how much the pool keeps while it is idle
  cuda::driver().MemPoolSetAttribute(pool_, cuda::kPoolReleaseThreshold, &kept_bytes);
  return pool_;
}

}  // namespace tunefarm::runtime
