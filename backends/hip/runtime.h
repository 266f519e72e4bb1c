#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace tunefarm::hip {

// The fields that are read of hipDeviceProp_tR0600, whose layout is fixed from ROCm 6 on.
struct Properties {
  std::array<char, 256> name;
  std::array<char, 16> uuid;  // the hexadecimal digits that rocminfo shows, or "XX" if the GPU has none
  std::array<std::byte, 16> unread_after_uuid;
  size_t memory_bytes;
  size_t shared_bytes_of_a_block;
  std::array<std::byte, 16> unread_after_shared_bytes;
  int max_threads;
  std::array<int, 3> max_threads_by_axis;
  std::array<std::byte, 52> unread_after_threads;
  int compute_units;
  std::array<std::byte, 192> unread_after_compute_units;
  int pci_bus;
  int pci_device;
  int pci_domain;
  std::array<std::byte, 564> unread_after_pci;
  std::array<char, 256> target;  // the architecture and its features: "gfx942:sramecc+:xnack-"
  std::array<std::byte, 56> unread_after_target;
};
static_assert(sizeof(Properties) == 1472);

// What the HIP runtime says of this machine.
struct Report {
  std::string version;           // "7.1.25424"
  std::vector<Properties> gpus;  // in the runtime's order, which depends on the environment
};

// Loads the runtime and asks it. Throws std::runtime_error with the reason where it is missing or fails.
Report ask_runtime();

}  // namespace tunefarm::hip
