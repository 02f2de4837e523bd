// What the targets share.
#pragma once

#include "target.hpp"

#include <reel/io/deflate.hpp>
#include <reel/reel.hpp>

#include <fstream>
#include <sstream>

#include <sys/mman.h>

namespace reel::fuzz {

/// A file in memory, which the next call replaces.
inline std::string file_with(std::string_view content) {
    static const detail::Descriptor file(memfd_create("input", 0));
    if (ftruncate(file.number, 0) != 0 || pwrite(file.number, content.data(), content.size(), 0) != std::ssize(content))
        throw std::runtime_error("cannot write the input");
    return "/dev/fd/" + std::to_string(file.number);
}

/// The highest bit of a choice gzips the content, so that changes get past gzip's checksum.
inline std::string file_with(unsigned choice, const std::string& content) {
    if (choice < 128) return file_with(content);
    std::string packed;
    const auto keep = [&](const void* from, int64_t bytes) { packed.append(static_cast<const char*>(from), bytes); };
    detail::Deflater deflater({"gzip", "input"}, detail::Deflater::Format::gzip, 1);
    deflater.write(content.data(), std::ssize(content), keep);
    deflater.finish(keep);
    return file_with(packed);
}

inline std::string content_of(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

inline void add(Seeds& seeds, std::initializer_list<unsigned> choices, const std::string& content) {
    for (const unsigned choice : choices) seeds.push_back(static_cast<char>(choice) + content);
}

/// Reads every element, as its dtype.
inline void use(const Tensor& x) {
    if (x.numel() <= 1 << 16) static_cast<void>(x.detach().to(f64).to_vector<double>());
}
inline void use(const data::Features& features) {
    for (const std::string& name : features.names()) use(features[name]);
}
inline void use(const std::map<std::string, Tensor>& tensors) { use(data::Features(tensors)); }
template <class... Parts>
void use(const std::tuple<Parts...>& parts) {
    std::apply([](const auto&... each) { (use(each), ...); }, parts);
}

/// Goes on after an error, as a program may, and throws the first at the end.
template <size_t N>
void drain(data::Cursor<N>& cursor) {
    std::exception_ptr first;
    for (int turn = 0; turn < 40; ++turn) {
        try {
            const auto element = cursor.next();
            if (!element) break;
            use(*element);
        } catch (const Error&) {
            if (!first) first = std::current_exception();
        }
    }
    if (first) std::rethrow_exception(first);
}
template <size_t N>
void drain(const data::Dataset<N>& dataset) {
    data::Cursor cursor(dataset);
    drain(cursor);
}

} // namespace reel::fuzz
