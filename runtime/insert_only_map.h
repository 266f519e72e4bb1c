#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace tunefarm::runtime {

// An insert-only hash table with open addressing and linear probing. Entries never change or move, so a
// lookup takes no lock and writes to no shared memory. Insertions take a mutex.
template <class Item>
class InsertOnlyMap {
 public:
  using Key = std::span<const int64_t>;

  // Returns the key's item, or null if there is none.
  [[nodiscard]] Item* find(Key key) const {
    Slots* slots = current_.load(std::memory_order_acquire);
    const Entry* entry = slots == nullptr ? nullptr : probe(*slots, key).second;
    return entry == nullptr ? nullptr : entry->item.get();
  }

  // Inserts the item and returns it. If the key is present already, keeps and returns the existing item.
  Item& add(Key key, std::unique_ptr<Item> item) {
    const std::lock_guard lock(mutex_);
    if (Item* known = find(key)) return *known;
    if (generations_.empty() || generations_.back().size() < 4 * (entries_.size() + 1)) grow();
    const Entry& entry = entries_.emplace_back(Entry{{key.begin(), key.end()}, std::move(item)});
    probe(generations_.back(), key).first->store(&entry, std::memory_order_release);
    return *entry.item;
  }

 private:
  struct Entry {
    std::vector<int64_t> key;
    std::unique_ptr<Item> item;
  };
  using Slot = std::atomic<const Entry*>;
  using Slots = std::vector<Slot>;  // a power of two of them

  // Returns the key's slot and its entry or, if the key is absent, the empty slot that it would take and
  // null.
  static std::pair<Slot*, const Entry*> probe(Slots& slots, Key key) {
    uint64_t hash = 0;
    for (const int64_t part : key) {
      hash = (hash ^ static_cast<uint64_t>(part)) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    for (;; ++hash) {
      Slot& slot = slots[hash & (slots.size() - 1)];
      const Entry* entry = slot.load(std::memory_order_acquire);
      if (entry == nullptr || std::ranges::equal(entry->key, key)) return {&slot, entry};
    }
  }

  // Rehashes the entries into twice as many slots, and then publishes those to readers.
  void grow() {
    Slots& slots = generations_.emplace_back(generations_.empty() ? 16 : 2 * generations_.back().size());
    for (const Entry& entry : entries_) probe(slots, entry.key).first->store(&entry);
    current_.store(&slots, std::memory_order_release);
  }

  std::atomic<Slots*> current_ = nullptr;
  std::mutex mutex_;  // guards the rest
  std::deque<Entry> entries_;
  std::deque<Slots> generations_;  // old slot arrays are kept, as readers may still be using them
};

}  // namespace tunefarm::runtime
