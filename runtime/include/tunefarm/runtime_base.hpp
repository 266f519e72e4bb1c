// What runtime.hpp and runtime_cuda.hpp share.
#ifndef TUNEFARM_RUNTIME_BASE_HPP
#define TUNEFARM_RUNTIME_BASE_HPP

#include <tunefarm/runtime_base.h>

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
  Arg(const char* called, decltype(value.buffer) buffer)
      : tunefarm_argument{called, TUNEFARM_BUFFER, {buffer}} {}
  template <class Number, typename std::enable_if<std::is_arithmetic<Number>::value, int>::type = 0>
  Arg(const char* called, Number number)
      : tunefarm_argument(
            std::is_floating_point<Number>::value ? tunefarm_real(called, static_cast<double>(number))
            : std::is_signed<Number>::value       ? tunefarm_signed(called, static_cast<int64_t>(number))
                                            : tunefarm_unsigned(called, static_cast<uint64_t>(number))) {}
};

class Kernel;
class CudaKernel;

// A parameter that takes a list in braces or a vector, and copies neither.
template <class Item>
class Items {
 public:
  Items() = default;
  Items(std::initializer_list<Item> items) : Items(items.begin(), items.size()) {}
  Items(const std::vector<Item>& items) : Items(items.data(), items.size()) {}

 private:
  friend class Kernel;
  friend class CudaKernel;
  Items(const Item* first, size_t count) : first_(first), count_(count) {}

  const Item* first_ = nullptr;
  size_t count_ = 0;
};

namespace detail {

inline void check(tunefarm_status status) {
  if (status != TUNEFARM_OK) throw Error(status, tunefarm_last_error());
}

inline std::shared_ptr<tunefarm_kernel> open(const std::string& path, const std::string& problem) {
  tunefarm_kernel* opened = nullptr;
  check(tunefarm_open(path.c_str(), problem.c_str(), &opened));
  return {opened, tunefarm_close};
}

inline std::shared_ptr<tunefarm_kernel> open(const void* bundle, size_t bytes, const std::string& problem) {
  tunefarm_kernel* opened = nullptr;
  check(tunefarm_open_memory(bundle, bytes, problem.c_str(), &opened));
  return {opened, tunefarm_close};
}

}  // namespace detail
}  // namespace v1
}  // namespace tunefarm

#endif
