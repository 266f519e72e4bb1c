// runtime.h for C++11 and later; its contracts hold here too. Failures throw tunefarm::Error.
#ifndef TUNEFARM_RUNTIME_HPP
#define TUNEFARM_RUNTIME_HPP

#include <tunefarm/runtime.h>

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace tunefarm {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(tunefarm_status status, const std::string& cause) : std::runtime_error(cause), status_(status) {}
  tunefarm_status status() const noexcept { return status_; }

 private:
  tunefarm_status status_;
};

// {"n", 1000}. Here and in an Arg, the name is not copied.
struct Size : tunefarm_size {
  template <class Integer, typename std::enable_if<std::is_integral<Integer>::value, int>::type = 0>
  Size(const char* called, Integer number) : tunefarm_size{called, static_cast<int64_t>(number)} {}
};

// {"x", buffer} or {"alpha", 0.5}
struct Arg : tunefarm_argument {
  Arg(const char* called, cl_mem buffer) : tunefarm_argument(tunefarm_buffer(called, buffer)) {}
  template <class Number, typename std::enable_if<std::is_arithmetic<Number>::value, int>::type = 0>
  Arg(const char* called, Number number)
      : tunefarm_argument(
            std::is_floating_point<Number>::value ? tunefarm_real(called, static_cast<double>(number))
            : std::is_signed<Number>::value       ? tunefarm_signed(called, static_cast<int64_t>(number))
                                            : tunefarm_unsigned(called, static_cast<uint64_t>(number))) {}
};

// A parameter that takes a list in braces or a vector, and copies neither.
template <class Item>
class Items {
 public:
  Items() = default;
  Items(std::initializer_list<Item> items) : Items(items.begin(), items.size()) {}
  Items(const std::vector<Item>& items) : Items(items.data(), items.size()) {}

 private:
  friend class Kernel;
  Items(const Item* first, size_t count) : first_(first), count_(count) {}

  const Item* first_ = nullptr;
  size_t count_ = 0;
};

// Copies share one tunefarm_kernel, which the last of them closes.
class Kernel {
 public:
  // A bundle with one problem needs no name for it.
  explicit Kernel(const std::string& path, const std::string& problem = "") {
    tunefarm_kernel* opened = nullptr;
    check(tunefarm_open(path.c_str(), problem.c_str(), &opened));
    handle_.reset(opened, tunefarm_close);
  }

  static Kernel from_memory(const void* bundle, size_t bytes, const std::string& problem = "") {
    tunefarm_kernel* opened = nullptr;
    check(tunefarm_open_memory(bundle, bytes, problem.c_str(), &opened));
    return Kernel(opened);
  }

  const tunefarm_choice& choose(cl_command_queue queue, Items<Size> sizes) const {
    const tunefarm_choice* choice = nullptr;
    check(tunefarm_choose(handle_.get(), queue, sizes.first_, sizes.count_, &choice));
    return *choice;
  }

  void launch(cl_command_queue queue, Items<Size> sizes, Items<Arg> arguments, Items<cl_event> waits = {},
              cl_event* done = nullptr) const {
    check(tunefarm_launch(handle_.get(), queue, sizes.first_, sizes.count_, arguments.first_,
                          arguments.count_, waits.first_, waits.count_, done));
  }

 private:
  explicit Kernel(tunefarm_kernel* opened) : handle_(opened, tunefarm_close) {}

  static void check(tunefarm_status status) {
    if (status != TUNEFARM_OK) throw Error(status, tunefarm_last_error());
  }

  std::shared_ptr<tunefarm_kernel> handle_;
};

}  // namespace v1
}  // namespace tunefarm

#endif
