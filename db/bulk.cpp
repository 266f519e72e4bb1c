#include "db/bulk.h"

#include <set>

#include "db/schema.h"

namespace tunefarm {
namespace {

// ARGV holds the number of words of all expectations, then these, then the writes. A command is its number
// of words and its words; an expectation is a command and its answer.
constexpr std::string_view kConditionalWriteScript = R"(
local at = 2
local function call()
  local first = at + 1
  at = first + tonumber(ARGV[at])
  return redis.call(unpack(ARGV, first, at - 1))
end
while at < 2 + tonumber(ARGV[1]) do
  local answer = tostring(call() or '')
  if answer ~= ARGV[at] then return 0 end
  at = at + 1
end
while at <= #ARGV do call() end
return 1)";

void append_command(ConditionalWrite::Words& to, const ConditionalWrite::Words& command) {
  to.push_back(std::to_string(command.size()));
  to.insert(to.end(), command.begin(), command.end());
}

}  // namespace

void scan_hash(Redis& redis, const std::string& key, size_t page_size,
               const std::function<void(std::vector<Redis::Reply>& page)>& visit) {
  std::string cursor = "0";
  do {
    Redis::Reply reply = redis.run({"HSCAN", key, cursor, "COUNT", std::to_string(page_size)});
    cursor = reply.items.at(0).text;
    visit(reply.items.at(1).items);
  } while (cursor != "0");
}

std::vector<std::string> store_keys(Redis& redis) {
  const std::string pattern = std::string(schema::kPrefix) + "*";
  std::set<std::string> keys;
  std::string cursor = "0";
  do {
    const Redis::Reply reply = redis.run({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"});
    cursor = reply.items.at(0).text;
    for (const Redis::Reply& key : reply.items.at(1).items) keys.insert(key.text);
  } while (cursor != "0");
  return {keys.begin(), keys.end()};
}

void ConditionalWrite::expect(const Words& question, const std::string& answer) {
  append_command(expectations_, question);
  expectations_.push_back(answer);
}

std::string ConditionalWrite::watch(const Words& question) {
  const Redis::Reply reply = redis_.run({question.begin(), question.end()});
  std::string answer = reply.nil || !reply.text.empty() ? reply.text : std::to_string(reply.integer);
  expect(question, answer);
  return answer;
}

void ConditionalWrite::add(const Words& write) { append_command(writes_, write); }

bool ConditionalWrite::commit() {
  const std::string expected = std::to_string(expectations_.size());
  std::vector<std::string_view> words{"EVAL", kConditionalWriteScript, "0", expected};
  words.insert(words.end(), expectations_.begin(), expectations_.end());
  words.insert(words.end(), writes_.begin(), writes_.end());
  const bool is_written = redis_.run(words).integer == 1;
  if (redis_.address().confirm) redis_.address().confirm();
  return is_written;
}

}  // namespace tunefarm
