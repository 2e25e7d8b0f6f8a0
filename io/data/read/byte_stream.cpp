#include "io/data/read/byte_stream.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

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

}  // namespace

ByteStream::ByteStream(const std::string& path) : name_(path), file_(path, RawFile::Mode::read) {
  std::array<unsigned char, 2> magic{};
  file_.read_up_to(0, magic.data(), magic.size());
  if (magic[0] == 0x1f && magic[1] == 0x8b) {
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
  const Archive reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  open_archive(reader.get(), zip_path);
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
