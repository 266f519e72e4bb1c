#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <stdexcept>
#include <string>

namespace tunefarm {

// A shared library that the machine may lack. It stays loaded as long as the process.
class Library {
 public:
  explicit Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) trouble_ = dlerror();
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  // Returns the loaded library's path, with symbolic links resolved.
  [[nodiscard]] std::filesystem::path file() const {
    link_map* map = nullptr;
    dlinfo(handle_, RTLD_DI_LINKMAP, &map);
    return std::filesystem::weakly_canonical(map->l_name);
  }

  template <class Function>
  // Sets `function` to the symbol's address, or to null, and returns whether it was found.
  bool find(Function*& function, const char* symbol) const {
    function = handle_ != nullptr ? reinterpret_cast<Function*>(dlsym(handle_, symbol)) : nullptr;
    return function != nullptr;
  }

  template <class Function>
  // Like find(), but throws std::runtime_error if the symbol is missing. The library must have loaded.
  void require(Function*& function, const char* symbol) const {
    if (!find(function, symbol)) throw std::runtime_error(file().string() + " lacks " + symbol);
  }

 private:
  void* handle_;
  std::string trouble_;
};

}  // namespace tunefarm
