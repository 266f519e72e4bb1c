#pragma once

#include <cmath>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "common/wire/records.pb.h"
#include "problem/problem.h"

namespace tunefarm {

// The workers that serve one device, each on a thread. The first is always there. Others join while the crew
// is leased a problem that has work for them, and leave a minute after that, so an idle crew costs no more
// than one worker. It is thread-safe.
class Crew {
 public:
  // Returns how many workers a problem can keep busy on the device.
  using Rule = std::function<size_t(const Problem&)>;

  // One worker's place in its crew.
  class Seat {
   public:
    Seat(Crew& crew, size_t number) : crew_(crew), number_(number) {}

    // Calls the workers that a leased problem needs. Returns false if this one is not among them; it must
    // then leave, which gives the lease back.
    bool accepts(const std::string& problem_hash, const wire::Problem& problem);
    [[nodiscard]] bool must_leave(bool has_lease) const;

   private:
    Crew& crew_;
    size_t number_;
    bool has_declined_ = false;
  };

  // Starts the first worker. `serve` is a worker's main function. Without a rule, no other ever joins.
  Crew(std::function<void(Seat)> serve, std::optional<Rule> rule);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  // Waits until all workers have left, and rethrows the first exception that one threw.
  void wait();

 private:
  struct Place {
    bool is_taken = false;
    double needed_at = 0;
    double left_at = -INFINITY;
    std::future<void> worker;
  };

  // These three need the mutex to be held.
  size_t workers_wanted_by(const std::string& problem_hash, const wire::Problem& problem);
  void fill_seats(size_t wanted);
  void await_vacancy(std::unique_lock<std::mutex>& lock);

  void work(size_t seat);

  std::function<void(Seat)> serve_;
  std::optional<Rule> rule_;
  std::mutex mutex_;
  std::condition_variable has_left_;
  std::map<std::string, size_t> wanted_by_problem_;
  std::exception_ptr failure_;
  std::deque<Place> places_;  // by seat; it is destroyed first, which joins the threads
};

}  // namespace tunefarm
