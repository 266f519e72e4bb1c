// runtime.h for C++11 and later; its contracts hold here too. Failures throw tunefarm::Error.
#ifndef TUNEFARM_RUNTIME_HPP
#define TUNEFARM_RUNTIME_HPP

#include <tunefarm/runtime.h>

#include <tunefarm/runtime_base.hpp>

namespace tunefarm {
inline namespace v1 {

// Copies share one tunefarm_kernel, which the last of them closes.
class Kernel {
 public:
  // A bundle with one problem needs no name for it.
  explicit Kernel(const std::string& path, const std::string& problem = "")
      : handle_(detail::open(path, problem)) {}

  static Kernel from_memory(const void* bundle, size_t bytes, const std::string& problem = "") {
    return Kernel(detail::open(bundle, bytes, problem));
  }

  const tunefarm_choice& choose(cl_command_queue queue, Items<Size> sizes) const {
    const tunefarm_choice* choice = nullptr;
    detail::check(tunefarm_choose(handle_.get(), queue, sizes.first_, sizes.count_, &choice));
    return *choice;
  }

  void launch(cl_command_queue queue, Items<Size> sizes, Items<Arg> arguments, Items<cl_event> waits = {},
              cl_event* done = nullptr) const {
    detail::check(tunefarm_launch(handle_.get(), queue, sizes.first_, sizes.count_, arguments.first_,
                                  arguments.count_, waits.first_, waits.count_, done));
  }

 private:
  explicit Kernel(std::shared_ptr<tunefarm_kernel> opened) : handle_(std::move(opened)) {}

  std::shared_ptr<tunefarm_kernel> handle_;
};

}  // namespace v1
}  // namespace tunefarm

#endif
