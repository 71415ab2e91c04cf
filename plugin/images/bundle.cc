#include "plugin/images/bundle.h"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "plugin/core/error.h"
#include "plugin/images/loaded_object.h"

namespace doorbell {
namespace {

constexpr std::string_view note_name{"Doorbell", sizeof "Doorbell"};
constexpr std::uint32_t note_type = 0x4c444e42;  // "BNDL"
constexpr std::uint32_t format_version = 1;

struct Header {
  std::uint32_t version;
  std::uint32_t count;
};

struct Entry {
  std::uint64_t offset;  ///< From the header.
  std::uint64_t size;
};

std::size_t padded(std::size_t bytes) { return (bytes + 3) & ~std::size_t{3}; }

template <class Record>
void append_record(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

void append_padded(std::string& bytes, std::string_view more) {
  bytes.append(more).append(padded(more.size()) - more.size(), '\0');
}

template <class Record>
Record take_record(std::string_view& bytes) {
  if (bytes.size() < sizeof(Record)) fail("the bundle of code objects is cut short");
  Record record;
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
  bytes.remove_prefix(sizeof record);
  return record;
}

std::optional<std::string_view> find_note(std::string_view notes) {
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto note = take_record<Elf64_Nhdr>(notes);
    const bool ours = note.n_type == note_type && notes.substr(0, note.n_namesz) == note_name;
    notes.remove_prefix(std::min(padded(note.n_namesz), notes.size()));
    if (ours) return notes.substr(0, note.n_descsz);
    notes.remove_prefix(std::min(padded(note.n_descsz), notes.size()));
  }
  return std::nullopt;
}

}  // namespace

std::string write_bundle(const std::vector<std::string_view>& code_objects) {
  if (code_objects.size() > max_bundled_objects) fail("a bundle holds at most {} code objects", max_bundled_objects);
  std::string table;
  append_record(table, Header{format_version, static_cast<std::uint32_t>(code_objects.size())});
  std::uint64_t end = sizeof(Header) + code_objects.size() * sizeof(Entry);
  for (const std::string_view object : code_objects) {
    append_record(table, Entry{end, object.size()});
    end += padded(object.size());
  }
  if (end > UINT32_MAX) fail("the code objects come to {} bytes, and a bundle holds at most 4 GiB", end);

  std::string note;
  append_record(note, Elf64_Nhdr{note_name.size(), static_cast<Elf64_Word>(end), note_type});
  append_padded(note, note_name);
  note += table;
  for (const std::string_view object : code_objects) append_padded(note, object);
  return note;
}

std::vector<std::string_view> read_bundle(std::string_view notes) {
  const std::optional<std::string_view> bundle = find_note(notes);
  if (!bundle) return {};
  std::string_view table = *bundle;
  const auto header = take_record<Header>(table);
  if (header.version != format_version)
    fail("the bundle of code objects has version {}, and this Doorbell reads version {}; install a newer one",
         header.version, format_version);
  if (header.count > max_bundled_objects)
    fail("the bundle claims {} code objects, and the limit is {}", header.count, max_bundled_objects);

  std::vector<std::string_view> objects;
  while (objects.size() < header.count) {
    const auto entry = take_record<Entry>(table);
    if (entry.offset > bundle->size() || entry.size > bundle->size() - entry.offset)
      fail("code object {} lies outside its bundle", objects.size());
    objects.push_back(bundle->substr(entry.offset, entry.size));
  }
  return objects;
}

std::vector<std::string_view> bundled_code_objects(const void* address) {
  const LoadedObject object = loaded_object_holding(address).value_or(LoadedObject{});
  for (const std::string_view notes : object.notes)
    if (auto objects = read_bundle(notes); !objects.empty()) return objects;
  return {};
}

}  // namespace doorbell
