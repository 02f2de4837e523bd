// The supplier csv.
#pragma once

#include "supply.hpp"

namespace reel::cli {

inline data::CsvOptions csv_options(const Node& node) {
    const Node format = node["format"];
    format.allow_keys({"delimiter", "quote", "decimal", "comment", "skip_lines"});
    const auto letter = [&](const char* key) {
        const std::string text = format[key].text_or("");
        if (text.size() > 1) format[key].fail("must be one character, but is ", format[key].shown());
        return text.empty() ? '\0' : text[0];
    };
    if (letter("quote") && letter("quote") != '"') format["quote"].fail("must be '\"', or '' for none");
    data::CsvOptions options{.separator = letter("delimiter"),
                             .skip_lines = format["skip_lines"].integer_or(0, 0),
                             .comment = letter("comment"),
                             .quotes = !format["quote"].given() || letter("quote"),
                             .decimal = letter("decimal")};
    if (node["header"].given()) options.header = node["header"].as_bool();
    return options;
}

/// Names, or positions from 0.
inline std::vector<data::ColumnKey> column_keys(const Node& list) {
    std::vector<data::ColumnKey> keys;
    for (const Node& item : list.items())
        keys.push_back(item.kind() == Node::Kind::integer ? data::ColumnKey(item.as_integer())
                                                          : data::ColumnKey(item.as_text()));
    return keys;
}

inline data::Columns listed_columns(const std::vector<data::ColumnKey>& keys) {
    return data::Columns({detail::csv::Choice::listed, keys});
}

/// The library's advice, in the words of a spec.
inline std::string in_spec_terms(std::string message) {
    const std::pair<std::string_view, std::string_view> advice[] = {
        {"give a default with if_missing, or set drop_incomplete",
         "set `missing` to drop, or for a feature to mean or a number"},
        {"list it in the option missing, or read the column as labels or text",
         "or name the column in `label`, `categories` or `ignore`"}};
    for (const auto& [theirs, ours] : advice)
        if (const size_t at = message.find(theirs); at != std::string::npos) message.replace(at, theirs.size(), ours);
    if (message.starts_with("csv: ")) message.erase(0, 5);
    return message;
}

class Table {
public:
    Table(const Node& node, Conventions& conventions)
        : node_(node), names_(conventions.names), known_(names_["csv features"]),
          grouped_(!known_.empty() || node["features"].given() || node["label"].given() || node["target"].given() ||
                   node["categories"].given()),
          normalize_(node["normalize"].bool_or(grouped_)) {
        if (node["missing"].given() && !node["missing"].is_number())
            missing_ = node["missing"].as_choice({"error", "drop", "mean"});
        if (missing_ == "mean" && !normalize_) node["missing"].fail("can be `mean` only with `normalize: yes`");
    }

    Arrays read(const std::string& path) {
        data::CsvOptions options = csv_options(node_);
        options.drop_incomplete = missing_ == "drop";
        const std::vector<data::Columns> wanted = components();
        std::optional<data::Features> table;
        try {
            table = stacked(data::csv(path, wanted, options));
        } catch (const Error& error) {
            node_.fail(in_spec_terms(error.what()));
        }
        if (!table) node_.fail(path, " has no rows");
        info(node_.message("read " + path));
        Arrays arrays;
        for (const data::Columns& component : wanted) {
            const std::string& name = component.spec().name;
            const Tensor values = (*table)[name];
            if (name == "features") {
                add_features(arrays, path, values, component.names());
            } else if (name == "targets") {
                arrays.push_back({name, values});
            } else {
                names_["csv " + name] = component.vocabulary();
                arrays.push_back({name.substr(name.find(' ') + 1), values,
                                  name == "labels" ? Encoding::plain : Encoding::one_hot, component.vocabulary()});
            }
        }
        return arrays;
    }

private:
    std::vector<data::Columns> components() {
        std::vector<data::Columns> all;
        const auto add_labels = [&](const data::ColumnKey& key, const std::string& name) {
            all.push_back(
                data::Columns({detail::csv::Choice::one, {key}}).as_labels(names_["csv " + name]).named(name));
        };
        if (!node_["features"].is_list() || !node_["features"].children().empty()) all.push_back(features());
        for (const data::ColumnKey& key : column_keys(node_["categories"]))
            add_labels(key, "category " + (key.position ? std::to_string(*key.position) : key.name));
        if (node_["target"].given()) all.push_back(listed_columns(column_keys(node_["target"])).named("targets"));
        if (node_["label"].given()) {
            if (node_["label"].is_list()) node_["label"].fail("must be one column");
            Names& classes = names_["csv labels"];
            if (classes.empty()) classes = texts_of(node_["classes"]);
            if (node_["classes"].given() && classes != texts_of(node_["classes"]))
                node_["classes"].fail("differ from those of the training data, ", listed(classes));
            add_labels(column_keys(node_["label"])[0], "labels");
        }
        if (all.empty()) node_["features"].fail("is empty");
        return all;
    }

    data::Columns features() const {
        data::Columns numbers = data::other_columns();
        for (const data::ColumnKey& key : column_keys(node_["ignore"])) numbers = numbers.except(key);
        // By their names, the training data's columns are found wherever they stand, and others do no harm.
        if (!known_.empty() && !number_in(known_[0]).given() && node_["header"].bool_or(true))
            numbers = listed_columns({known_.begin(), known_.end()});
        if (node_["features"].given()) numbers = listed_columns(column_keys(node_["features"]));
        if (missing_ == "mean") numbers = numbers.if_missing(NAN);
        if (node_["missing"].is_number()) numbers = numbers.if_missing(node_["missing"].as_number());
        // An f32 would lose the differences among large numbers, such as times, before their mean is taken off.
        return numbers.as(normalize_ ? f64 : f32).named("features");
    }

    void add_features(Arrays& arrays, const std::string& path, const Tensor& values, const Names& columns) {
        const bool has_gaps = missing_ == "mean";
        if (!has_gaps && any(isnan(values)).item<bool>())
            node_.fail(path, " has NaN among its features; set `missing` to mean");
        if (any(abs(values) == INFINITY).item<bool>())
            node_.fail(path, " has an infinite feature; mend the cell, or name its column in `ignore`");
        const Encoding encoding = normalize_ ? Encoding::standardised : Encoding::plain;
        if (!grouped_) {
            for (int64_t i = 0; i < std::ssize(columns); ++i)
                arrays.push_back({columns[i], contiguous(slice(values, 1, i, i + 1)), encoding, {}, has_gaps});
            return;
        }
        if (known_.empty()) known_ = columns;
        if (columns != known_ && (std::ranges::is_permutation(columns, known_) || node_["features"].given()))
            node_.fail("the features of ", path, " are ", listed(columns), ", but those of the training data are ",
                       listed(known_));
        arrays.push_back({"features", values, encoding, {}, has_gaps, columns});
    }

    Node node_;
    std::map<std::string, Names>& names_;
    /// The features of the training data; empty while that is being read.
    Names& known_;
    /// Otherwise each column is a source.
    bool grouped_;
    bool normalize_;
    std::string missing_;
};

inline Arrays read_csv(const Node& given, Conventions& conventions) {
    const Names shared = {"features", "categories", "normalize", "missing"};
    Names keys = {"label", "classes", "target", "ignore", "format", "header", "split"};
    keys.insert(keys.end(), shared.begin(), shared.end());
    const Node node = conventions.completed(package_of(given, keys), shared);
    return Table(node, conventions).read(fetched(node));
}

} // namespace reel::cli
