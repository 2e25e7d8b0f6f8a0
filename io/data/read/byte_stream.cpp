#include "io/data/read/byte_stream.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <vector>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::size_t archive_block_bytes = 1 << 16;

using Archive = std::shared_ptr<archive>;

[[noreturn]] void refuse_damaged(const std::string& name, const char* cause) {
  throw InputError("{}: the compressed file is truncated or damaged ({})", name,
                   cause ? cause : "no more is known");
}

/// libarchive reads gzip too, but does not verify its checksum.
ByteStream::Decoder decode_gzip(const std::string& path) {
  const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) refuse_damaged(path, nullptr);
  gzbuffer(file.get(), archive_block_bytes);
  return [=](char* bytes, std::int64_t count) {
    const std::int64_t got = gzfread(bytes, 1, count, file.get());
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status == Z_OK) return got;
    refuse_damaged(path, status == Z_BUF_ERROR ? "it ends early" : "its data fails gzip's check");
  };
}

/// Of the entry that `reader` has reached.
ByteStream::Decoder decode_entry(const Archive& reader, const std::string& name) {
  return [=](char* bytes, std::int64_t count) {
    const std::int64_t got = archive_read_data(reader.get(), bytes, count);
    if (got < 0) refuse_damaged(name, archive_error_string(reader.get()));
    return got;
  };
}

void open_archive(archive* reader, const std::string& path) {
  if (archive_read_open_filename(reader, path.c_str(), archive_block_bytes) == ARCHIVE_OK) return;
  refuse_damaged(path, archive_error_string(reader));
}

/// Returns the entry's name, or null at the end.
const char* next_entry(archive* reader, const std::string& path) {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader, &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  if (status < ARCHIVE_WARN) refuse_damaged(path, archive_error_string(reader));
  const char* name = archive_entry_pathname(entry);
  return name ? name : "";
}

Archive open_zip(const std::string& path) {
  Archive reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  open_archive(reader.get(), path);
  return reader;
}

/// Folders do not count, nor what macOS adds.
bool is_users_file(std::string_view name) {
  return !name.ends_with('/') && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store");
}

std::string only_member(const std::string& path) {
  const Archive reader = open_zip(path);
  std::vector<std::string> names;
  while (const char* name = next_entry(reader.get(), path)) {
    if (is_users_file(name)) names.emplace_back(name);
  }
  if (names.size() == 1) return names[0];
  throw InputError("{}: this zip file or workbook holds {} files; unpack it, or save it as CSV",
                   path, names.size());
}

class Transcoder {
 public:
  Transcoder(const std::string& path, const std::string& encoding)
      : source_(path), encoding_(encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
    throw InputError("data.encoding: {} is not among those of iconv --list", in_quotes(encoding));
  }
  ~Transcoder() { iconv_close(converter_); }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;

  std::int64_t read(char* bytes, std::int64_t count) {
    while (taken_ == output_.size() && convert_more()) continue;
    const std::size_t copied = output_.copy(bytes, count, taken_);
    taken_ += copied;
    return static_cast<std::int64_t>(copied);
  }

 private:
  bool convert_more() {
    const std::size_t had = input_.size();
    input_.resize(had + archive_block_bytes);
    const std::int64_t got = source_.read(position_, &input_[had], archive_block_bytes);
    input_.resize(had + got);
    position_ += got;
    output_.resize(4 * input_.size());
    char *in = input_.data(), *out = output_.data();
    std::size_t unread = input_.size(), room = output_.size();
    const bool failed = iconv(converter_, &in, &unread, &out, &room) == SIZE_MAX;
    if (failed && (errno == EILSEQ || got == 0)) {
      throw InputError("{}: byte {} is not {}; check data.encoding", source_.name(),
                       position_ - unread, encoding_);
    }
    input_.erase(0, input_.size() - unread);
    output_.resize(output_.size() - room);
    taken_ = 0;
    return got > 0;
  }

  ByteStream source_;
  std::string encoding_;
  iconv_t converter_;
  std::int64_t position_ = 0;
  std::string input_, output_;
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> ByteStream::of_text(const std::string& path, std::string encoding) {
  std::string mark(3, '\0');
  ByteStream(path).read(0, mark.data(), 3);
  if (mark.starts_with("\xff\xfe") || mark.starts_with("\xfe\xff")) encoding = "UTF-16";
  auto stream = std::make_unique<ByteStream>(path);
  if (encoding.empty() || name_key(encoding) == "utf8" || mark == "\xef\xbb\xbf") return stream;
  stream->decoder_ =
      std::bind_front(&Transcoder::read, std::make_shared<Transcoder>(path, encoding));
  return stream;
}

ByteStream::ByteStream(const std::string& path) : name_(path), file_(path, RawFile::Mode::read) {
  std::string magic(4, '\0');
  file_.read_up_to(0, magic.data(), 4);
  if (magic == "PK\3\4") {
    open_member(path, only_member(path));
    return;
  }
  if (magic.starts_with("\x1f\x8b")) {
    decoder_ = decode_gzip(path);
    return;
  }
  const Archive reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_read_support_format_empty(reader.get());
  open_archive(reader.get(), path);
  if (archive_filter_code(reader.get(), 0) == ARCHIVE_FILTER_NONE) return;
  at_end_ = !next_entry(reader.get(), path);
  decoder_ = decode_entry(reader, path);
}

ByteStream::ByteStream(const std::string& zip_path, const std::string& member)
    : name_(fmt::format("{} ({})", zip_path, member)), file_(zip_path, RawFile::Mode::read) {
  open_member(zip_path, member);
}

void ByteStream::open_member(const std::string& zip_path, const std::string& member) {
  const Archive reader = open_zip(zip_path);
  while (const char* found = next_entry(reader.get(), zip_path)) {
    if (found != member) continue;
    decoder_ = decode_entry(reader, name_);
    return;
  }
  throw InputError("{}: it holds no {}", zip_path, member);
}

std::int64_t ByteStream::decompress(void* bytes, std::int64_t count) {
  std::int64_t done = 0;
  while (done < count && !at_end_) {
    const std::int64_t got = decoder_(static_cast<char*>(bytes) + done, count - done);
    at_end_ = got == 0;
    done += got;
  }
  decompressed_ += done;
  return done;
}

std::int64_t ByteStream::read(std::int64_t position, void* bytes, std::int64_t count) {
  if (!decoder_) return file_.read_up_to(position, bytes, count);
  while (decompressed_ < position && !at_end_) {
    std::array<char, archive_block_bytes> skipped;
    decompress(skipped.data(), std::min(std::ssize(skipped), position - decompressed_));
  }
  return decompress(bytes, count);
}

}  // namespace sparsedist
