#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// The settings, and the files under $STANDIN_DIR that the three libraries and the tests share.
namespace standin {

// Strings and numbers, end to end.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string whole;
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      whole += std::to_string(part);
    } else {
      whole += part;
    }
  };
  (add(parts), ...);
  return whole;
}

// Leaves out empty pieces.
std::vector<std::string> split(std::string_view list, char separator);

std::string setting(const char* name, const char* otherwise = "");
double number_setting(const char* name, double otherwise);
inline bool is_set(const char* name) { return !setting(name).empty(); }

// Ends the process if STANDIN_DIR is not set.
std::string in_folder(std::string_view name);
// A path beside `path` that no other thread or process uses, to be renamed when it is complete.
std::string draft_of(const std::string& path);

bool exists(const std::string& path);
// Empty if there is no such file.
std::string read_file(const std::string& path);
// Makes the folders above it too.
void write_file(const std::string& path, std::string_view content);

// Lines from several processes do not mix.
void append_line(std::string_view name, const std::string& line);
void journal(const std::string& line);
void violation(const std::string& line);

}  // namespace standin
