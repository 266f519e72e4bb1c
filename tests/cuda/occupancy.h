#pragma once

#include <string>

#include "tests/cuda/cards.h"

// What processes know of each other. It rests on file locks, which end with a process however that dies.
namespace standin {

// One of the seats of a group, such as a card's contexts. It is free again once this is destroyed.
class Seat {
 public:
  explicit Seat(const std::string& group);
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();

  // Returns how many others were seated when this one was taken.
  int others() const { return others_; }

 private:
  int file_;
  int others_;
};

int seats_taken_in(const std::string& group);

inline std::string contexts_on(const Card& card) { return card.uuid_text(); }

}  // namespace standin
