#include "tests/cuda/cards.h"

#include "tests/cuda/folder.h"

namespace standin {
namespace {

constexpr std::array<Limits, 7> kKnownLimits{{{75, 64 << 10, 1024, 16, 0},
                                              {80, 163 << 10, 2048, 32, 0},
                                              {86, 99 << 10, 1536, 16, 0},
                                              {89, 99 << 10, 1536, 24, 0},
                                              {90, 227 << 10, 2048, 32, 16},
                                              {100, 227 << 10, 2048, 32, 16},
                                              {120, 99 << 10, 1536, 24, 8}}};

}  // namespace

std::array<unsigned char, 16> Card::uuid() const {
  // A zero, and bytes above 127, catch careless formatting.
  std::array<unsigned char, 16> bytes{0, 0x57, 0xa0, 0xd1, 0x00, 0x0f, 0x4e, 0xfa, 0x8c, 1, 2, 3, 4, 5, 6, 0};
  bytes.front() = static_cast<unsigned char>(0xc0 + number + 16 * instance);
  bytes.back() = static_cast<unsigned char>(limits.capability);
  return bytes;
}

std::string Card::uuid_text() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string name = is_mig_instance() ? "MIG-" : "GPU-";
  for (int place = 0; const unsigned byte : uuid()) {
    if (place == 4 || place == 6 || place == 8 || place == 10) name += '-';
    name += {kDigits[byte / 16], kDigits[byte % 16]};
    ++place;
  }
  return name;
}

bool Card::is_lost() const { return exists(in_folder(text("lost-", number))); }

std::vector<Card> installed_cards() {
  std::vector<Card> cards;
  for (int number = 0; const std::string& entry : split(setting("STANDIN_DEVICES", "9.0"), ',')) {
    const std::vector<std::string> parts = split(entry, '/');
    const int instances = parts.size() > 1 ? std::stoi(parts[1]) : 0;
    const size_t before = cards.size();
    for (const Limits& limits : kKnownLimits) {
      if (parts.at(0) != text(limits.capability / 10, ".", limits.capability % 10)) continue;
      if (instances == 0) cards.push_back({number, limits});
      for (int instance = 1; instance <= instances; ++instance) cards.push_back({number, limits, instance});
    }
    if (cards.size() == before) violation("STANDIN_DEVICES: unknown compute capability " + entry);
    ++number;
  }
  return cards;
}

int driver_version() { return static_cast<int>(number_setting("STANDIN_DRIVER", 13000)); }

}  // namespace standin
