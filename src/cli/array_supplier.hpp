// The supplier npy.
#pragma once

#include "supply.hpp"

namespace reel::cli {

/// A map from sources to npy files, or an npz file whose members are the sources.
inline Arrays read_npy(const Node& node, Conventions&) {
    Arrays arrays;
    const auto add = [&](const Node& entry, const std::string& name, const Tensor& x, const Node& options) {
        if (x.rank() == 0) entry.fail(name, " is one number, but needs an axis of samples");
        Array array{name, x, Encoding::plain, texts_of(options["classes"])};
        const bool are_numbers = is_floating(x.dtype()) || x.dtype() == boolean || (x.dtype() == u8 && x.rank() > 1);
        if (options["normalize"].bool_or(false))
            array.encoding = x.dtype() == u8 && x.rank() > 2 ? Encoding::centred : Encoding::standardised;
        else
            array.values = x.to(are_numbers ? f32 : i64);
        array.values = contiguous(array.values);
        arrays.push_back(array);
    };
    if (node.is_text() || (node.is_map() && (node.contains("path") || node.contains("url")))) {
        const Node package = package_of(node, {"sources", "normalize", "split"});
        const std::string path = fetched(package);
        Node sources = package["sources"];
        if (!sources.given())
            for (const std::string& name : io::npz_names(path)) sources.set(name, Node(name));
        if (!sources.is_map()) sources.fail("must be a map from the names of sources to those of members");
        for (const Node& name : package["normalize"].items()) name.as_choice(sources.keys());
        for (const Node& source : sources.children()) {
            Node options;
            options.set("normalize", Node(std::ranges::count(texts_of(package["normalize"]), source.key) > 0));
            add(package, source.key, io::read_npz(path, {source.as_text()}).begin()->second, options);
        }
        info(node.message("read " + path));
        return arrays;
    }
    for (const Node& entry : node.children()) {
        if (entry.key == "split") continue;
        const Node package = package_of(entry, {"normalize", "classes"});
        const std::string path = fetched(package);
        add(entry, entry.key, entry.blame([&] { return io::read_npy(path); }), package);
        info(entry.message("read " + path));
    }
    if (!node.is_map() || arrays.empty()) node.fail("must be an npz file, or a map from sources to npy files");
    return arrays;
}

} // namespace reel::cli
