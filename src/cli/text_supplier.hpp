// The supplier text: Kur's sequences in JSON lines, or plain text for predicting its next character.
#pragma once

#include "supply.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace reel::cli {

class Vocabulary {
public:
    explicit Vocabulary(const Names& symbols) {
        for (int64_t i = 0; i < std::ssize(symbols); ++i) numbers_.emplace(symbols[i], i);
    }

    int64_t operator()(std::string_view symbol) const {
        const auto found = numbers_.find(symbol);
        if (found == numbers_.end()) throw Error(joined('"', symbol, "\" is not in the vocabulary"));
        return found->second;
    }

private:
    std::map<std::string, int64_t, std::less<>> numbers_;
};

/// Each key of `vocabs` is a source, which each line gives as a list of symbols or as a string of characters.
inline Arrays read_sequences(const Node& node, const std::string& path, int64_t length) {
    const Node vocabs = node["vocabs"];
    if (!vocabs.is_map() || vocabs.children().empty()) vocabs.fail("must be a map from sources to lists of symbols");
    const auto option = [&](const char* key, const std::string& source) {
        if (node[key].is_map()) node[key].allow_keys(vocabs.keys());
        return node[key].is_map() ? node[key][source] : node[key];
    };
    Arrays arrays;
    for (const Node& vocab : vocabs.children()) {
        const Names symbols = texts_of(vocab);
        const Vocabulary number_of(symbols);
        const Node side = option("padding", vocab.key), filler = option("pad_with", vocab.key);
        const bool left = side.given() && side.as_choice({"left", "right"}) == "left";
        const int64_t padding = filler.given() ? filler.blame([&] { return number_of(filler.as_text()); }) : -1;
        std::vector<int64_t> numbers;
        int64_t line = 0;
        for (const Tensor& bytes : data::text_lines(path)) {
            const std::string text = data::text_of(bytes);
            if (++line; text.find_first_not_of(" \t") == std::string::npos) continue;
            std::vector<int64_t> row;
            try {
                const nlohmann::json record = nlohmann::json::parse(text);
                const nlohmann::json& value = record.at(vocab.key);
                if (value.is_string())
                    for (const auto symbol : characters_of(value.get_ref<const std::string&>()))
                        row.push_back(number_of(symbol));
                else
                    for (const auto& symbol : value) {
                        if (symbol.is_structured()) throw Error("the symbols must be in one flat list");
                        row.push_back(number_of(symbol.is_string() ? symbol.get<std::string>() : symbol.dump()));
                    }
            } catch (const std::exception& error) {
                node.fail(path, ", line ", line, ": ", error.what());
            }
            if (std::ssize(row) > length)
                node["seq_len"].fail("is ", length, ", but ", path, " has ", row.size(), " symbols in line ", line);
            row.insert(left ? row.begin() : row.end(), length - row.size(), padding);
            numbers.insert(numbers.end(), row.begin(), row.end());
        }
        if (numbers.empty()) node.fail(path, " has no lines");
        arrays.push_back({vocab.key, reshape(tensor(numbers), {-1, length}), Encoding::one_hot, symbols});
    }
    return arrays;
}

inline Arrays read_text(const Node& given, Conventions& conventions) {
    const Node node =
        conventions.completed(package_of(given, {"seq_len", "vocabs", "padding", "pad_with", "split"}), {"seq_len"});
    const int64_t length = node["seq_len"].as_integer(1, 1 << 20);
    const std::string path = fetched(node);
    info(node.message("reading " + path));
    if (node["vocabs"].given()) return read_sequences(node, path, length);
    for (const char* key : {"padding", "pad_with"})
        if (node[key].given()) node[key].fail("goes with `vocabs`; plain text is not padded");

    std::string text;
    for (const Tensor& line : data::text_lines(path)) text.append(data::text_of(line)).push_back('\n');
    require_memory(node, 40 * static_cast<double>(text.size()));
    const std::vector<std::string_view> characters = characters_of(text);
    const int64_t count = (std::ssize(characters) - 1) / length;
    if (count < 1) node["seq_len"].fail("is ", length, ", but ", path, " has only ", characters.size(), " characters");
    Names& symbols = conventions.names["text"];
    if (symbols.empty()) {
        const std::set<std::string_view> distinct(characters.begin(), characters.end());
        symbols.assign(distinct.begin(), distinct.end());
    }
    const Vocabulary number_of(symbols);
    std::vector<int64_t> numbers;
    try {
        for (const std::string_view character : characters) numbers.push_back(number_of(character));
    } catch (const Error& error) {
        node.fail(path, ": ", error.what(), " of the training data");
    }
    const Tensor all = tensor(numbers);
    const auto windows = [&](int64_t from) {
        return reshape(slice(all, 0, from, from + count * length), {-1, length});
    };
    return {{"text", windows(0), Encoding::plain, symbols}, {"labels", windows(1), Encoding::plain, symbols}};
}

} // namespace reel::cli
