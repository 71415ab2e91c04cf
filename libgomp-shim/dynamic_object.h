#pragma once

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace doorbell {

/// A loaded object's dynamic section. Unlike `dlsym`, reading it does not take the lock that `dlopen` holds while a
/// library's constructors run, and a constructor may be waiting for the very thread that asks. Needs only the C
/// library.
class DynamicObject {
 public:
  using Constructor = void (*)();

  /// In the order of loading.
  template <class Visit>
  static void for_each(Visit visit) {
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* context) {
          (*static_cast<Visit*>(context))(DynamicObject(*info));
          return 0;
        },
        &visit);
  }

  /// Reads no other object's dynamic section.
  static std::optional<DynamicObject> holding(const void* address) {
    struct Search {
      std::uintptr_t address;
      std::optional<DynamicObject> found;
    } search{reinterpret_cast<std::uintptr_t>(address), {}};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* context) {
          auto& [wanted, found] = *static_cast<Search*>(context);
          for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum))
            if (segment.p_type == PT_LOAD && wanted - info->dlpi_addr - segment.p_vaddr < segment.p_memsz)
              found = DynamicObject(*info);
          return found ? 1 : 0;
        },
        &search);
    return search.found;
  }

  const char* path() const { return path_; }
  const char* soname() const { return soname_ ? strings_ + soname_->d_un.d_val : ""; }
  std::uintptr_t begin() const { return begin_; }
  std::uintptr_t end() const { return end_; }
  bool holds(const void* address) const { return reinterpret_cast<std::uintptr_t>(address) - begin_ < end_ - begin_; }
  std::span<const Constructor> constructors() const {
    return {constructors_, constructor_bytes_ / sizeof(Constructor)};
  }

  /// The function that it exports under this name, or null.
  void* function(const char* name) const {
    if (!hash_table_) return nullptr;
    std::uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<unsigned char>(*letter);
    const auto& [bucket_count, first_hashed, filter_words, filter_shift] = *hash_table_;
    const auto* filter = reinterpret_cast<const ElfW(Addr)*>(hash_table_ + 1);
    const auto* buckets = reinterpret_cast<const std::uint32_t*>(filter + filter_words);
    const std::uint32_t* chains = buckets + bucket_count;
    for (std::uint32_t index = buckets[hash % bucket_count]; index >= first_hashed; ++index) {
      const ElfW(Sym)& symbol = symbols_[index];
      if (symbol.st_shndx != SHN_UNDEF && std::strcmp(strings_ + symbol.st_name, name) == 0)
        return reinterpret_cast<void*>(bias_ + symbol.st_value);
      if ((chains[index - first_hashed] & 1) != 0) break;
    }
    return nullptr;
  }

  /// The library from which it imports a symbol whose version's name holds `part`, or null.
  const char* supplier(const char* part) const {
    for (const ElfW(Verneed)* file = needs_; file; file = follow<ElfW(Verneed)>(file, file->vn_next))
      for (auto* version = follow<ElfW(Vernaux)>(file, file->vn_aux); version;
           version = follow<ElfW(Vernaux)>(version, version->vna_next))
        if (std::strstr(strings_ + version->vna_name, part)) return strings_ + file->vn_file;
    return nullptr;
  }

  /// Calls `visit` with the slot that holds where each of its calls to a function whose name begins with `prefix` leads
  /// so far.
  template <class Visit>
  void for_each_import(const char* prefix, Visit visit) const {
    for (const Relocations& relocations : relocations_)
      for (std::size_t index = 0; index < relocations.bytes / sizeof(ElfW(Rela)); ++index) {
        const ElfW(Rela)& relocation = relocations.first[index];
        const char* const name = strings_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name;
        if (std::strncmp(name, prefix, std::strlen(prefix)) == 0)
          visit(*reinterpret_cast<void* const*>(bias_ + relocation.r_offset));
      }
  }

 private:
  struct Relocations {
    const ElfW(Rela) * first = nullptr;
    std::size_t bytes = 0;
  };

  struct HashHeader {
    std::uint32_t bucket_count, first_hashed, filter_words, filter_shift;
  };

  explicit DynamicObject(const dl_phdr_info& info) : path_(info.dlpi_name), bias_(info.dlpi_addr) {
    const ElfW(Dyn)* entry = nullptr;
    for (const ElfW(Phdr)* segment = info.dlpi_phdr; segment != info.dlpi_phdr + info.dlpi_phnum; ++segment) {
      if (segment->p_type == PT_DYNAMIC) entry = reinterpret_cast<const ElfW(Dyn)*>(bias_ + segment->p_vaddr);
      if (segment->p_type != PT_LOAD) continue;
      begin_ = std::min(begin_, bias_ + segment->p_vaddr);
      end_ = std::max(end_, bias_ + segment->p_vaddr + segment->p_memsz);
    }
    for (; entry && entry->d_tag != DT_NULL; ++entry) {
      switch (entry->d_tag) {
        case DT_STRTAB: strings_ = table<char>(*entry); break;
        case DT_SYMTAB: symbols_ = table<ElfW(Sym)>(*entry); break;
        case DT_GNU_HASH: hash_table_ = table<HashHeader>(*entry); break;
        case DT_VERNEED: needs_ = table<ElfW(Verneed)>(*entry); break;
        case DT_JMPREL: relocations_[0].first = table<ElfW(Rela)>(*entry); break;
        case DT_PLTRELSZ: relocations_[0].bytes = entry->d_un.d_val; break;
        case DT_RELA: relocations_[1].first = table<ElfW(Rela)>(*entry); break;
        case DT_RELASZ: relocations_[1].bytes = entry->d_un.d_val; break;
        case DT_INIT_ARRAY: constructors_ = table<Constructor>(*entry); break;
        case DT_INIT_ARRAYSZ: constructor_bytes_ = entry->d_un.d_val; break;
        case DT_SONAME: soname_ = entry; break;
        default: break;
      }
    }
  }

  /// The loader relocates some entries in place, and which ones depends on the platform.
  template <class T>
  const T* table(const ElfW(Dyn) & entry) const {
    const std::uintptr_t address = entry.d_un.d_ptr;
    return reinterpret_cast<const T*>(address >= begin_ && address < end_ ? address : bias_ + address);
  }

  template <class T>
  static const T* follow(const void* entry, std::size_t offset) {
    return offset == 0 ? nullptr : reinterpret_cast<const T*>(static_cast<const char*>(entry) + offset);
  }

  const char* path_;
  std::uintptr_t bias_;
  std::uintptr_t begin_ = UINTPTR_MAX;
  std::uintptr_t end_ = 0;
  const char* strings_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const HashHeader* hash_table_ = nullptr;
  const ElfW(Verneed) * needs_ = nullptr;
  const ElfW(Dyn) * soname_ = nullptr;
  const Constructor* constructors_ = nullptr;
  std::size_t constructor_bytes_ = 0;
  Relocations relocations_[2];
};

}  // namespace doorbell
