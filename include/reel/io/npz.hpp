// Named arrays in NumPy's zip archives.
#pragma once

#include <reel/io/npy.hpp>

#include <map>

namespace reel::io {

/// Each member is read as `read_npy` would, and checked against its CRC.
[[nodiscard]] std::map<std::string, Tensor> read_npz(const Path& path);
/// Only these members. The others may be of any type.
[[nodiscard]] std::map<std::string, Tensor> read_npz(const Path& path, const std::vector<std::string>& names);
/// The members' names, sorted.
[[nodiscard]] std::vector<std::string> npz_names(const Path& path);

struct NpzOptions {
    /// As `numpy.savez_compressed`.
    bool compress = false;
};

/// Atomic and durable.
void write_npz(const Path& path, const std::map<std::string, Tensor>& tensors, NpzOptions options = {});

} // namespace reel::io

#if REEL_DEFINITIONS
#include <reel/io/npz_reader.hpp>
#include <reel/io/utf8.hpp>
#include <reel/io/zip_writer.hpp>

#include <atomic>

namespace reel {
namespace detail::npz {

using Tensors = std::map<std::string, Tensor>;

/// Calls `f(i)` for each i in [0, count) on whichever thread is free, as one deflate stream cannot be shared. The error
/// that comes out is that of the lowest i.
template <class F>
void for_each_member(int64_t count, bool in_parallel, const F& f) {
    const int parts = in_parallel ? parts_for(count, 1) : 1;
    std::atomic<int64_t> next = 0;
    std::vector<std::exception_ptr> errors(count);
    run_parts(parts, [&](int) {
        for (int64_t i = next++; i < count; i = next++) {
            try {
                f(i);
            } catch (...) {
                errors[i] = std::current_exception();
                next = count;
            }
        }
    });
    for (const auto& error : errors)
        if (error) std::rethrow_exception(error);
}

template <class OnDemand = void>
Tensors read(const io::Path& path, const std::vector<std::string>* names) {
    const zip::Reader<OnDemand> archive("read_npz", path.c_str());
    const auto members = members_of(archive, names);
    // A large member that is stored keeps all threads busy by itself.
    const auto shares_itself = [](auto entry) { return entry->method == zip::stored && entry->size > 4 << 20; };
    std::vector<Tensor> read(members.size());
    for (const bool large : {false, true})
        for_each_member(std::ssize(members), !large, [&](int64_t i) {
            if (shares_itself(members[i]) == large) read[i] = Member<OnDemand>(archive, *members[i]).array().read_all();
        });
    Tensors tensors;
    for (size_t i = 0; i < members.size(); ++i) tensors.emplace(name_of(*members[i]), read[i]);
    return tensors;
}

template <class OnDemand = void>
void write(FileName name, const Tensors& tensors, bool compress) {
    struct Packed {
        zip::Entry entry;
        npy::Content content;
        std::string deflated = {};
    };
    std::vector<Packed> members;
    for (const auto& [key, tensor] : tensors) {
        if (!tensor.defined()) name.fail("\"", key, "\" is an undefined tensor; give it a value");
        if (std::ssize(key) > zip::full16 - 4 || key.find('\0') != std::string::npos || !is_utf8(key) ||
            is_clutter(key + ".npy"))
            name.fail("\"", key.substr(0, 100).c_str(), "\" cannot name a member: a name is UTF-8 of at most ",
                      zip::full16 - 4, " bytes, none of them zero, and is not under __MACOSX/");
        members.push_back({{.name = key + ".npy"}, npy::Content(tensor)});
    }

    zip::Writer archive(name);
    for_each_member(std::ssize(members), compress, [&](int64_t i) {
        Packed& member = members[i];
        zip::Entry& entry = member.entry;
        member.content.write_to([&](const void* from, int64_t bytes) {
            entry.crc = zip::crc_in_parts(entry.crc, bytes, parts_for(bytes, 256 << 10), [&](Range range) {
                return ::crc32_z(0, static_cast<const Bytef*>(from) + range.begin, range.size());
            });
            entry.packed_size = entry.size += bytes;
        });
        if (!compress) return;
        const auto keep = [&](const void* from, int64_t bytes) {
            member.deflated.append(static_cast<const char*>(from), bytes);
        };
        member.content.deflate_to(keep, name, Deflater::Format::bare);
        entry.method = zip::deflated;
        entry.packed_size = std::ssize(member.deflated);
    });
    const auto to_archive = [&](const void* from, int64_t bytes) { archive.write(from, bytes); };
    for (const Packed& member : members) {
        archive.add(member.entry);
        if (compress)
            to_archive(member.deflated.data(), member.entry.packed_size);
        else
            member.content.write_to(to_archive);
    }
    archive.commit();
}

} // namespace detail::npz

namespace io {

REEL_BEGIN_OPS(Npz)
REEL_OP(detail::npz::Tensors) read_npz(const Path& path) { return detail::npz::read<OnDemand>(path, nullptr); }

REEL_OP(detail::npz::Tensors) read_npz(const Path& path, const std::vector<std::string>& names) {
    return detail::npz::read<OnDemand>(path, &names);
}

REEL_OP(std::vector<std::string>) npz_names(const Path& path) {
    const detail::zip::Reader<OnDemand> archive("npz_names", path.c_str());
    std::vector<std::string> names;
    for (const detail::zip::Entry& entry : archive.entries())
        if (!detail::npz::is_clutter(entry.name)) names.emplace_back(detail::npz::name_of(entry));
    std::sort(names.begin(), names.end());
    return names;
}

REEL_OP(void) write_npz(const Path& path, const detail::npz::Tensors& tensors, NpzOptions options) {
    detail::npz::write({"write_npz", path.c_str()}, tensors, options.compress);
}
REEL_END_OPS(Npz)

} // namespace io
} // namespace reel
#endif
