#include "worker/measure/kernel_device.h"

#include "common/wire/convert.h"
#include "worker/measure/task.h"

namespace tunefarm {
namespace {

class KernelDevice final : public Device {
 public:
  KernelDevice(std::unique_ptr<Accelerator> accelerator, FoundDevice identity, DeviceLock lock,
               std::string reference_folder)
      : Device(std::move(identity)),
        accelerator_(std::move(accelerator)),
        lock_(std::move(lock)),
        reference_folder_(std::move(reference_folder)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    return perform_task({*accelerator_, identity().descriptor, lock_, phases, reference_folder_}, problem,
                        task, cache_);
  }

 private:
  std::unique_ptr<Accelerator> accelerator_;
  DeviceLock lock_;
  std::filesystem::path reference_folder_;
  WorkloadCache cache_;
};

}  // namespace

Plan plan_to_compile(const Problem& problem, const wire::Task& task) {
  return (task.of_reference() ? plan_reference : plan_variant)(
      problem, sizes_from(task.sizes().at(0)), config_from(task.configs().at(0)), from_wire(task.device()));
}

std::unique_ptr<Device> make_kernel_device(std::unique_ptr<Accelerator> accelerator, FoundDevice identity,
                                           DeviceLock lock, const DeviceSpec& spec) {
  return std::make_unique<KernelDevice>(std::move(accelerator), std::move(identity), std::move(lock),
                                        spec.reference_folder);
}

}  // namespace tunefarm
