#include "tests/cuda/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace standin {
namespace {

// A stand-in that cannot keep its records would let a test pass unchecked.
void write_or_abort(const std::string& path, int mode, std::string_view content) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0644);
  if (file < 0 || write(file, content.data(), content.size()) != std::ssize(content)) {
    std::perror(path.c_str());
    std::abort();
  }
  close(file);
}

}  // namespace

std::vector<std::string> split(std::string_view list, char separator) {
  std::vector<std::string> pieces;
  while (!list.empty()) {
    const std::string_view piece = list.substr(0, list.find(separator));
    if (!piece.empty()) pieces.emplace_back(piece);
    list.remove_prefix(piece.empty() ? 1 : piece.size());
  }
  return pieces;
}

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

double number_setting(const char* name, double otherwise) {
  return is_set(name) ? std::strtod(setting(name).c_str(), nullptr) : otherwise;
}

std::string in_folder(std::string_view name) {
  if (!is_set("STANDIN_DIR")) {
    std::fputs("The stand-in CUDA driver needs STANDIN_DIR.\n", stderr);
    std::abort();
  }
  return text(setting("STANDIN_DIR"), "/", name);
}

std::string draft_of(const std::string& path) { return text(path, ".", gettid()); }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string read_file(const std::string& path) {
  std::string content;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return content;
  std::array<char, 4096> piece;
  for (ssize_t got = 0; (got = read(file, piece.data(), piece.size())) > 0;) {
    content.append(piece.data(), static_cast<size_t>(got));
  }
  close(file);
  return content;
}

void write_file(const std::string& path, std::string_view content) {
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    mkdir(path.substr(0, slash).c_str(), 0755);
  }
  write_or_abort(path, O_TRUNC, content);
}

void append_line(std::string_view name, const std::string& line) {
  write_or_abort(in_folder(name), O_APPEND, line + "\n");
}

void journal(const std::string& line) { append_line(text("journal-", getpid()), line); }

void violation(const std::string& line) { append_line("violations", line); }

}  // namespace standin
