#include "tests/cuda/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "tests/cuda/folder.h"

namespace standin {
namespace {

// The entries of .nv.info sections, which `cuobjdump -elf` prints as EIATTR_*.
enum InfoKind : unsigned char {
  kInfoMaxThreads = 0x05,
  kInfoStackBytes = 0x12,
  kInfoParameter = 0x17,
  kInfoRegisters = 0x2f,
  kInfoCluster = 0x3d,
  kInfoMaxClusterBlocks = 0x3f,
  kInfoLargeParameter = 0x45,
};
constexpr unsigned char kInfoHasPayload = 4;
constexpr unsigned char kSymbolIsKernel = 0x10;
// From sm_90 on, a kernel's shared section starts with the system's own part.
constexpr int kSystemSharedBytes = 1024;

template <class Value>
Value read_at(const char* bytes, size_t offset) {
  Value value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

class Elf {
 public:
  explicit Elf(const void* image)
      : bytes_(static_cast<const char*>(image)), header_(read_at<Elf64_Ehdr>(bytes_, 0)) {}

  std::string_view whole() const {
    return {bytes_, std::max(header_.e_shoff + header_.e_shnum * sizeof(Elf64_Shdr),
                             header_.e_phoff + header_.e_phnum * sizeof(Elf64_Phdr))};
  }
  unsigned architecture() const { return header_.e_flags >> 8 & 0xff; }
  const char* at(size_t offset) const { return bytes_ + offset; }
  Elf64_Shdr section(size_t index) const {
    return read_at<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }
  std::string_view name(const Elf64_Shdr& of) const {
    return at(section(header_.e_shstrndx).sh_offset + of.sh_name);
  }
  // An empty one if there is none.
  Elf64_Shdr section_named(std::string_view wanted) const {
    for (size_t index = 0; index < header_.e_shnum; ++index) {
      if (name(section(index)) == wanted) return section(index);
    }
    return {};
  }
  template <class Visit>
  void visit_info(std::string_view section_name, const Visit& visit) const {
    const Elf64_Shdr info = section_named(section_name);
    for (const char* entry = at(info.sh_offset); entry < at(info.sh_offset + info.sh_size); entry += 4) {
      if (entry[0] != kInfoHasPayload) continue;
      visit(read_at<InfoKind>(entry, 1), entry + 4);
      entry += read_at<uint16_t>(entry, 2);
    }
  }

 private:
  const char* bytes_;
  Elf64_Ehdr header_;
};

KernelFacts read_kernel(const Elf& elf, const std::string& name, size_t symbol) {
  KernelFacts kernel{.name = name};
  elf.visit_info(".nv.info", [&](InfoKind kind, const char* payload) {
    if (kind != kInfoRegisters && kind != kInfoStackBytes) return;
    if (read_at<uint32_t>(payload, 0) != symbol) return;
    (kind == kInfoRegisters ? kernel.registers : kernel.local_bytes) = read_at<int>(payload, 4);
  });
  elf.visit_info(".nv.info." + name, [&](InfoKind kind, const char* payload) {
    if (kind == kInfoMaxThreads) kernel.launch_bounds = read_at<Extent>(payload, 0);
    if (kind == kInfoCluster) kernel.cluster = read_at<Extent>(payload, 0);
    if (kind == kInfoMaxClusterBlocks) kernel.max_cluster_blocks = read_at<unsigned>(payload, 0);
    if (kind != kInfoParameter && kind != kInfoLargeParameter) return;
    const size_t place = read_at<uint16_t>(payload, 4);
    const auto word = read_at<uint32_t>(payload, 8);
    kernel.parameter_bytes.resize(std::max(kernel.parameter_bytes.size(), place + 1));
    kernel.parameter_bytes[place] = kind == kInfoParameter ? word >> 18 : word & 0xffff;
  });
  kernel.shared_bytes = static_cast<int>(elf.section_named(".nv.shared." + name).sh_size);
  if (elf.architecture() >= 90) kernel.shared_bytes = std::max(0, kernel.shared_bytes - kSystemSharedBytes);
  return kernel;
}

}  // namespace

std::string Cubin::record() const { return in_folder("cubins/" + hash); }

bool is_cubin(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  return std::strncmp(bytes, ELFMAG, SELFMAG) == 0 && read_at<Elf64_Ehdr>(bytes, 0).e_machine == EM_CUDA;
}

Cubin read_cubin(const void* image) {
  const Elf elf(image);
  Cubin cubin{.hash = text(std::hash<std::string_view>{}(elf.whole()))};
  const Elf64_Shdr symbols = elf.section_named(".symtab");
  for (size_t index = 0; index < symbols.sh_size / sizeof(Elf64_Sym); ++index) {
    const auto symbol = read_at<Elf64_Sym>(elf.at(symbols.sh_offset), index * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) continue;
    const std::string name = elf.at(elf.section(symbols.sh_link).sh_offset + symbol.st_name);
    const Elf64_Shdr home = elf.section(symbol.st_shndx);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kSymbolIsKernel)) {
      cubin.kernels.push_back(read_kernel(elf, name, index));
    } else if (symbol.st_size > 0 && elf.name(home) == ".nv.global") {
      cubin.variables.push_back({name, std::string(symbol.st_size, '\0')});
    } else if (symbol.st_size > 0 &&
               (elf.name(home) == ".nv.global.init" || elf.name(home) == ".nv.constant3")) {
      cubin.variables.push_back(
          {name, std::string(elf.at(home.sh_offset + symbol.st_value), symbol.st_size)});
    }
  }
  return cubin;
}

}  // namespace standin
