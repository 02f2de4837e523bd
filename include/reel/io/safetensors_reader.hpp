// All templates, so that a program that reads no file compiles none of it.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/booleans.hpp>
#include <reel/io/graph_magic.hpp>
#include <reel/io/safetensors_header.hpp>

#include <map>

namespace reel::detail::safetensors {

/// Checks that the tensors fill the `available` bytes exactly, so a header cannot claim more memory than its file has.
template <class Entries>
void check_offsets(FileName name, Entries& entries, int64_t available) {
    std::sort(entries.begin(), entries.end(),
              [](const Entry& a, const Entry& b) { return a.begin != b.begin ? a.begin < b.begin : a.end < b.end; });
    int64_t filled = 0;
    for (const Entry& entry : entries) {
        if (entry.begin != filled)
            name.fail("\"", entry.name, "\" starts at offset ", entry.begin, " but the data before it ends at ", filled,
                      entry.begin < filled ? ": they overlap" : ": there is a gap");
        filled = entry.end;
    }
    if (filled != available)
        name.fail(filled > available ? "is cut short" : "is too long", ": the header describes ", filled,
                  " bytes of data, but ", available, " follow it");
}

template <class OnDemand>
std::map<std::string, Tensor> read(FileName name) {
    const InputFile file(name);
    uint64_t header_bytes = 0;
    file.read(0, &header_bytes, sizeof header_bytes);
    if (std::memcmp(&header_bytes, graph_magic.data(), sizeof header_bytes) == 0)
        name.fail("is a graph file, not a safetensors file; io::load_graph reads it");
    if (header_bytes > std::min<uint64_t>(largest_header, file.size() - sizeof header_bytes))
        name.fail("is cut short, or is not a safetensors file: it claims a header of ", header_bytes,
                  " bytes, and has ", file.size(), " in all");
    const auto data_start = static_cast<int64_t>(sizeof header_bytes + header_bytes);
    std::string header(header_bytes, ' ');
    file.read(sizeof header_bytes, header.data(), std::ssize(header));

    auto entries = HeaderParser<OnDemand>::parse(name, header);
    check_offsets(name, entries, file.size() - data_start);

    std::map<std::string, Tensor> tensors;
    for (const auto& entry : entries) {
        const Tensor tensor(new_array(entry.shape, entry.dtype));
        const View& view = tensor.layout();
        file.read(data_start + entry.begin, view.data, view.bytes());
        if (const int64_t bad = first_bad_boolean(view); bad >= 0)
            name.fail("\"", entry.name, "\" is boolean, but its element ", bad, " is neither 0 nor 1");
        if (!tensors.emplace(entry.name, tensor).second) name.fail("the header names \"", entry.name, "\" twice");
    }
    return tensors;
}

} // namespace reel::detail::safetensors
