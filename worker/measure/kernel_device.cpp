#include "worker/measure/kernel_device.h"

#include "backends/registry.h"
#include "common/wire/convert.h"
#include "worker/measure/kernel_subject.h"

namespace tunefarm {
namespace {

class KernelDevice final : public Device {
 public:
  KernelDevice(OpenDevice device, const std::string& reference_folder)
      : Device(std::move(device.identity)),
        accelerator_(std::move(device.accelerator)),
        lock_(identity().lock_name),
        reference_folder_(reference_folder) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    return perform_kernel_task({*accelerator_, identity().descriptor, lock_, phases, reference_folder_},
                               problem, task, cache_);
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

std::unique_ptr<Device> open_kernel_device(const DeviceSpec& spec) {
  return std::make_unique<KernelDevice>(backend_called(spec.id.backend).open(spec.id.name, spec.cache),
                                        spec.reference_folder);
}

}  // namespace tunefarm
