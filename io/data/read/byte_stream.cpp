#include "io/data/read/byte_stream.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::size_t archive_block_bytes = 1 << 16;

}  // namespace

void ByteStream::Closer::operator()(archive* opened) const { archive_read_free(opened); }

ByteStream::ByteStream(const std::string& path)
    : name_(path), file_(path, RawFile::Mode::read), archive_(archive_read_new()) {
  archive* reader = archive_.get();
  archive_read_support_filter_gzip(reader);
  archive_read_support_filter_zstd(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
  if (archive_read_open_filename(reader, path.c_str(), archive_block_bytes) != ARCHIVE_OK) fail();
  if (archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) {
    archive_.reset();
    return;
  }
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader, &entry);
  at_end_ = status == ARCHIVE_EOF;
  if (status != ARCHIVE_OK && !at_end_) fail();
}

ByteStream::ByteStream(const std::string& zip_path, const std::string& member)
    : name_(fmt::format("{} ({})", zip_path, member)),
      file_(zip_path, RawFile::Mode::read),
      archive_(archive_read_new()) {
  archive* reader = archive_.get();
  archive_read_support_format_zip_seekable(reader);
  if (archive_read_open_filename(reader, zip_path.c_str(), archive_block_bytes) != ARCHIVE_OK) {
    fail();
  }
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF) throw InputError("{}: it holds no {}", zip_path, member);
    if (status < ARCHIVE_WARN) fail();
    const char* found = archive_entry_pathname(entry);
    if (found && member == found) return;
  }
}

void ByteStream::fail() const {
  const char* cause = archive_error_string(archive_.get());
  throw InputError("{}: the compressed file is truncated or damaged ({})", name_,
                   cause ? cause : "no more is known");
}

std::int64_t ByteStream::decompress(void* bytes, std::int64_t count) {
  std::int64_t done = 0;
  while (done < count && !at_end_) {
    const auto got =
        archive_read_data(archive_.get(), static_cast<char*>(bytes) + done, count - done);
    if (got < 0) fail();
    at_end_ = got == 0;
    done += got;
  }
  decompressed_ += done;
  return done;
}

std::int64_t ByteStream::read(std::int64_t position, void* bytes, std::int64_t count) {
  if (!archive_) return file_.read_up_to(position, bytes, count);
  while (decompressed_ < position && !at_end_) {
    std::array<char, archive_block_bytes> skipped;
    decompress(skipped.data(), std::min(std::ssize(skipped), position - decompressed_));
  }
  return decompress(bytes, count);
}

}  // namespace sparsedist
