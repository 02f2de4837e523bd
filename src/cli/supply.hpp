// What suppliers give, and what those of other sections take from the training data.
#pragma once

#include "console.hpp"
#include "package.hpp"

#include <reel/reel.hpp>

#include <filesystem>
#include <map>

#include <unistd.h>

namespace reel::cli {

enum class Encoding : std::uint8_t {
    plain,
    /// Bytes, over 255.
    scaled,
    /// The same, less their mean.
    centred,
    /// Less the mean, over the deviation, for each place on the last axis.
    standardised,
    /// The numbers of classes; -1 gives all zeros.
    one_hot,
};

/// One source's samples along the first axis, as they are stored.
struct Array {
    std::string name;
    Tensor values;
    Encoding encoding = Encoding::plain;
    Names classes = {};
    /// Whether NaN stands for a missing value, which becomes the mean.
    bool has_gaps = false;
    Names columns = {};
};
using Arrays = std::vector<Array>;

/// The first supplier of a kind decides these for the later ones, and the training data is read first.
struct Conventions {
    /// By supplier: its options.
    std::map<std::string, Node> options;
    /// The classes, symbols or columns in order, by what they belong to.
    std::map<std::string, Names> names;

    /// `supplier`, with those of `keys` that it lacks as the first of its kind had them.
    Node completed(Node supplier, const Names& keys) {
        const Node first = options.try_emplace(supplier.key, supplier).first->second;
        for (const std::string& key : keys)
            if (!supplier.contains(key) && first.contains(key)) supplier.set(key, first[key]);
        return supplier;
    }
};

inline Names texts_of(const Node& list) {
    Names texts;
    for (const Node& item : list.items()) texts.push_back(item.as_text());
    return texts;
}

/// The code points of UTF-8.
inline std::vector<std::string_view> characters_of(std::string_view text) {
    std::vector<std::string_view> characters;
    for (size_t at = 0, end = 0; at < text.size(); at = end) {
        for (end = at + 1; end < text.size() && (text[end] & 0xC0) == 0x80;) ++end;
        characters.push_back(text.substr(at, end - at));
    }
    return characters;
}

inline Names numbered(int64_t count) {
    Names names;
    for (int64_t i = 0; i < count; ++i) names.push_back(std::to_string(i));
    return names;
}

/// An error is better than the kernel's killing the process.
inline void require_memory(const Node& supplier, double bytes) {
    const double memory = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
    if (bytes > memory / 2)
        supplier.fail("would take ", fixed(bytes / 1e9, 1), " GB, over half of this machine's memory");
}

/// All the elements of a dataset, stacked. None if it is empty.
inline std::optional<data::Features> stacked(const data::Dataset<data::by_name>& rows) {
    std::map<std::string, std::vector<Tensor>> blocks;
    for (const data::Features& block : rows.batch(4096))
        for (const std::string& name : block.names()) blocks[name].push_back(block[name]);
    if (blocks.empty()) return {};
    data::Features whole;
    for (const auto& [name, parts] : blocks) whole.set(name, cat(parts));
    return whole;
}

} // namespace reel::cli
