#include "db/backup_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>

#include "common/error.h"
#include "common/hash.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr std::string_view kBackupMark = "tunefarm backup ";
constexpr size_t kNumberBytes = 4;

// Encodes a number as four little-endian bytes.
std::string number_bytes(size_t number) {
  std::string bytes;
  for (size_t byte = 0; byte < kNumberBytes; ++byte) bytes += static_cast<char>(number >> (8 * byte));
  return bytes;
}

void add_to_checksum(std::string& checksum, std::string_view bytes) {
  checksum = hash_of(checksum + hash_of(bytes));
}

bool is_well_formed(const BackupFrame& frame) {
  const size_t count = frame.words.size();
  using enum BackupFrame::Kind;
  return frame.kind == kString || frame.kind == kEnd ? count == 1
         : frame.kind == kHash                       ? count > 0 && count % 2 == 0
                                                     : count > 0 && frame.kind == kList;
}

}  // namespace

bool is_backup(const std::filesystem::path& path) {
  if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) return false;
  const std::unique_ptr<gzFile_s, CloseGzip> stream(gzopen(path.c_str(), "rbe"));
  std::string mark(kBackupMark.size(), '\0');
  return stream && gzfread(mark.data(), mark.size(), 1, stream.get()) == 1 && mark == kBackupMark;
}

void CloseGzip::operator()(gzFile_s* file) const { gzclose(file); }

BackupWriter::BackupWriter(const std::filesystem::path& path) : path_(path) {
  if (std::filesystem::exists(path)) {
    if (!std::filesystem::is_regular_file(path) || !(std::filesystem::is_empty(path) || is_backup(path))) {
      throw InputError(Place{path}, "it exists and is no backup, so it is not replaced; name another file");
    }
    path_ = std::filesystem::canonical(path);
  }
  draft_ = fmt::format("{}.{:.8}.part", path_.string(), random_token());
  file_ = File(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file_.fd() < 0) throw_errno("cannot write " + path.string());
  stream_.reset(gzdopen(fcntl(file_.fd(), F_DUPFD_CLOEXEC, 0), "wb"));
  write(fmt::format("{}{}\n", kBackupMark, kBackupVersion));
}

BackupWriter::~BackupWriter() { unlink(draft_.c_str()); }

void BackupWriter::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size())
    throw_errno("cannot write " + path_.string());
}

void BackupWriter::add(const BackupFrame& frame) {
  const std::string head = static_cast<char>(frame.kind) + number_bytes(frame.words.size());
  const auto add_word = [&](const std::string& word) {
    write(number_bytes(word.size()));
    write(word);
    add_to_checksum(checksum_, word);
  };
  write(head);
  add_to_checksum(checksum_, head);
  add_word(frame.key);
  for (const std::string& word : frame.words) add_word(word);
}

void BackupWriter::finish() {
  add({BackupFrame::Kind::kEnd, "", {checksum_}});
  if (gzclose(stream_.release()) != Z_OK || fsync(file_.fd()) != 0)
    throw_errno("cannot write " + path_.string());
  std::filesystem::rename(draft_, path_);
  fsync(File(std::filesystem::absolute(path_).parent_path(), O_RDONLY | O_DIRECTORY).fd());
}

BackupReader::BackupReader(const std::filesystem::path& path) : path_(path) {
  constexpr size_t kMaxDigits = 9;
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path))
    fail("it is not a regular file");
  stream_.reset(gzopen(path.c_str(), "rbe"));
  if (!stream_) fail(std::strerror(errno));
  const std::string mark = read_at_most(kBackupMark.size());
  if (mark.empty()) fail("it is empty");
  if (mark != kBackupMark) fail("it is no backup. `tunefarm backup` writes one; a bundle is for `import`");
  std::string digits;
  while (digits.size() <= kMaxDigits && !digits.ends_with('\n')) digits += read(1);
  const int version = parse_number<int>(digits.substr(0, digits.size() - 1)).value_or(0);
  if (version < 1) fail("it is damaged: its first line has no version");
  if (version > kBackupVersion) {
    fail(fmt::format("it is a backup of version {}, and this release knows version {}; use a newer tunefarm",
                     version, kBackupVersion));
  }
}

void BackupReader::fail(const std::string& cause) const { throw InputError(Place{path_}, cause); }

// Reads in blocks, so that a corrupt length cannot allocate more memory than the file has data.
std::string BackupReader::read_at_most(size_t count) {
  constexpr size_t kBlockBytes = 1 << 16;
  std::string bytes;
  for (bool has_more = true; has_more && bytes.size() < count;) {
    const size_t before = bytes.size();
    const size_t wanted = std::min(count - before, kBlockBytes);
    bytes.resize(before + wanted);
    const size_t got = gzfread(bytes.data() + before, 1, wanted, stream_.get());
    bytes.resize(before + got);
    has_more = got == wanted;
  }
  int code = Z_OK;
  gzerror(stream_.get(), &code);
  if (code == Z_ERRNO) fail(std::strerror(errno));
  if (code == Z_BUF_ERROR) fail("it is cut short");
  if (code != Z_OK) fail("it is damaged: its gzip stream does not unpack to what was packed");
  return bytes;
}

std::string BackupReader::read(size_t count) {
  std::string bytes = read_at_most(count);
  if (bytes.size() < count) fail("it is cut short");
  return bytes;
}

size_t BackupReader::read_number() {
  const std::string bytes = read(kNumberBytes);
  size_t number = 0;
  for (size_t byte = 0; byte < kNumberBytes; ++byte)
    number |= size_t{static_cast<unsigned char>(bytes[byte])} << (8 * byte);
  return number;
}

std::optional<BackupFrame> BackupReader::next() {
  constexpr size_t kMaxWordBytes = size_t{512} << 20;  // as in Redis
  const std::string expected = checksum_;
  const auto read_word = [&] {
    const size_t length = read_number();
    if (length > kMaxWordBytes) fail("it is damaged: a record has an impossible length");
    std::string word = read(length);
    add_to_checksum(checksum_, word);
    return word;
  };

  BackupFrame frame{BackupFrame::Kind{read(1)[0]}};
  const size_t count = read_number();
  if (count > BackupFrame::kMaxWords) fail("it is damaged: a frame has an impossible length");
  add_to_checksum(checksum_, static_cast<char>(frame.kind) + number_bytes(count));
  frame.key = read_word();
  while (frame.words.size() < count) frame.words.push_back(read_word());
  if (!is_well_formed(frame)) fail("it is damaged: a frame is of no known kind");

  // The end frame holds the checksum of all the frames before it.
  if (frame.kind != BackupFrame::Kind::kEnd) return frame;
  if (frame.words[0] != expected) fail("it is damaged: its checksum does not fit its contents");
  if (!read_at_most(1).empty()) fail("it is damaged: it goes on after its end");
  return std::nullopt;
}

}  // namespace tunefarm
